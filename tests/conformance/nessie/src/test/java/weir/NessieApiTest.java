package weir;

import io.restassured.RestAssured;
import java.io.IOException;
import java.net.URI;
import java.net.URL;
import java.net.URLConnection;
import java.net.URLStreamHandler;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.projectnessie.client.NessieClientBuilder;
import org.projectnessie.client.auth.BearerAuthenticationProvider;
import org.projectnessie.client.ext.NessieApiVersion;
import org.projectnessie.client.ext.NessieApiVersions;
import org.projectnessie.client.ext.NessieClientCustomizer;
import org.projectnessie.client.ext.NessieClientResolver;
import org.projectnessie.jaxrs.tests.BaseTestNessieRest;

/** Nessie's API tests, unchanged, with the token added to each way that they reach the server. */
@ExtendWith(NessieApiTest.Server.class)
@NessieApiVersions(versions = NessieApiVersion.V2)
class NessieApiTest extends BaseTestNessieRest implements NessieClientCustomizer {
  private static final String TOKEN = System.getenv("WEIR_TOKEN");

  // One test opens a bare URL connection.
  static {
    try {
      URL plain = new URL(System.getenv("WEIR_URL"));
      URL.setURLStreamHandlerFactory(scheme -> scheme.equals("http") ? withToken(plain) : null);
    } catch (IOException e) {
      throw new ExceptionInInitializerError(e);
    }
  }

  /** A URL that is made relative to `plain` keeps the handler that `plain` was made with. */
  private static URLStreamHandler withToken(URL plain) {
    return new URLStreamHandler() {
      @Override
      protected URLConnection openConnection(URL url) throws IOException {
        URLConnection connection = new URL(plain, url.getFile()).openConnection();
        connection.setRequestProperty("Authorization", "Bearer " + TOKEN);
        return connection;
      }
    };
  }

  static class Server extends NessieClientResolver {
    @Override
    protected URI getBaseUri(ExtensionContext context) {
      return URI.create(System.getenv("WEIR_URL") + "/");
    }
  }

  @Override
  public NessieClientBuilder configure(NessieClientBuilder client, NessieApiVersion version) {
    return client.withAuthentication(BearerAuthenticationProvider.create(TOKEN));
  }

  @BeforeEach
  void authenticate() {
    RestAssured.requestSpecification.auth().preemptive().oauth2(TOKEN);
  }
}

"""The real Nessie server on loopback, with its warehouse in MinIO."""

import requests

from harness import tools
from harness.minio import REGION, free_port
from harness.server import clean_environment
from harness.service import Service

VERSION = "0.99.0"


def settings(minio, warehouse, port):
    s3 = "nessie.catalog.service.s3.default-options"
    return {
        "quarkus.http.host": "127.0.0.1",
        "quarkus.http.port": port,
        "quarkus.management.host": "127.0.0.1",
        "quarkus.management.port": free_port(),
        "quarkus.http.access-log.enabled": "false",
        "quarkus.otel.sdk.disabled": "true",
        "nessie.catalog.default-warehouse": "lake",
        "nessie.catalog.warehouses.lake.location": warehouse,
        f"{s3}.endpoint": minio.endpoint,
        f"{s3}.region": REGION,
        f"{s3}.path-style-access": "true",
        f"{s3}.request-signing-enabled": "false",
        f"{s3}.access-key": "urn:nessie-secret:quarkus:minio",
        "minio.name": minio.access_key,
        "minio.secret": minio.secret_key,
    }


class NessieServer(Service):
    """Small, and with its commits in memory, unless `java_flags` and `settings` are changed."""

    java_flags = ("-Xmx1g", "-XX:TieredStopAtLevel=1")

    def __init__(self, folder, minio, warehouse):
        port = free_port()
        self.folder, self.log = folder, folder / "nessie.log"
        self.url = f"http://127.0.0.1:{port}"
        self.settings = settings(minio, warehouse, port)

    def start(self):
        (jar,) = tools.maven_jars(
            "nessie", f"org.projectnessie.nessie:nessie-quarkus:{VERSION}:jar:runner"
        )
        java = tools.conda_env("java21", "openjdk=21") / "lib/jvm/bin/java"
        flags = [f"-D{key}={value}" for key, value in self.settings.items()]
        command = [java, *self.java_flags, *flags, "-jar", jar]
        return self.launch(command, cwd=self.folder, env=clean_environment(self.folder))

    def is_ready(self):
        try:
            return requests.get(f"{self.url}/api/v2/config", timeout=60).ok
        except requests.ConnectionError:
            return False

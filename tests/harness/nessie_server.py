"""The real Nessie server on loopback, with its warehouse in MinIO."""

import contextlib
import subprocess
import time

import requests

from harness import tools
from harness.minio import REGION, free_port
from harness.server import clean_environment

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


@contextlib.contextmanager
def nessie_server(folder, minio, warehouse):
    """Yields its URL. Its commits are kept in memory."""
    (jar,) = tools.maven_jars(
        "nessie", f"org.projectnessie.nessie:nessie-quarkus:{VERSION}:jar:runner"
    )
    java = tools.conda_env("java21", "openjdk=21") / "lib/jvm/bin/java"
    port, log = free_port(), folder / "nessie.log"
    url = f"http://127.0.0.1:{port}"
    flags = [f"-D{key}={value}" for key, value in settings(minio, warehouse, port).items()]
    command = [java, "-Xmx1g", "-XX:TieredStopAtLevel=1", *flags, "-jar", jar]
    with log.open("w") as out:
        process = subprocess.Popen(
            command, cwd=folder, env=clean_environment(folder), stdout=out, stderr=out
        )
    try:
        for _ in range(600):
            assert process.poll() is None, log.read_text()
            with contextlib.suppress(requests.ConnectionError):
                if requests.get(f"{url}/api/v2/config", timeout=60).ok:
                    break
            time.sleep(0.2)
        yield url
    finally:
        process.kill()
        process.wait()

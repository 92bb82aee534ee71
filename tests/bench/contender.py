"""A running catalog server, and the loads that are put on it."""

import json
import os
import select
import subprocess
from dataclasses import dataclass
from urllib.parse import urlparse

import requests
from harness import BIN
from harness.usage import cpu_seconds, private_bytes

SCHEMA = {
    "type": "struct",
    "schema-id": 0,
    "fields": [{"id": n, "name": f"c{n}", "type": "long", "required": False} for n in range(1, 11)],
}
CLIENTS = {"table-commits": 16, "table-loads": 16, "nessie-commits": 16, "merges": 32}
TABLES = 16


@dataclass
class Result:
    count: int
    failures: int
    rate: float
    median_ms: float
    p99_ms: float
    slowest_ms: float
    server_cpu_us: float
    generator_cpu_us: float
    peak_bytes: int
    versions: list

    def __str__(self):
        return (
            f"{self.rate:,.0f} a second, median {self.median_ms:.2f} ms, p99 {self.p99_ms:.2f} ms, "
            f"slowest {self.slowest_ms:.0f} ms; CPU {self.server_cpu_us:,.0f} µs "
            f"and {self.generator_cpu_us:.0f} µs in the generator"
        )


def generate(workload, url, pid, seconds, argument, size=0, token="", may_fail=False):
    """Runs the load generator against the server with that process id."""
    clients = CLIENTS.get(workload.removeprefix("scattered-"), TABLES)
    words = [workload, urlparse(url).port, token, clients, seconds, argument, size]
    server_before, peak = cpu_seconds(pid), 0
    with subprocess.Popen([BIN / "load", *map(str, words)], stdout=subprocess.PIPE) as load:
        while not select.select([load.stdout], [], [], 0.1)[0]:
            peak = max(peak, private_bytes(pid))
        output = load.stdout.read()
        _, status, usage = os.wait4(load.pid, 0)
    assert status == 0, f"the generator failed in {workload}"
    seen = json.loads(output)
    count = seen["count"]
    assert count > 0 and (may_fail or not seen["failures"]), f"{workload}: {seen}"
    return Result(
        count=count,
        failures=seen["failures"],
        rate=count / seconds,
        median_ms=seen["median_us"] / 1000,
        p99_ms=seen["p99_us"] / 1000,
        slowest_ms=seen["slowest_us"] / 1000,
        server_cpu_us=(cpu_seconds(pid) - server_before) / count * 1e6,
        generator_cpu_us=(usage.ru_utime + usage.ru_stime) / count * 1e6,
        peak_bytes=peak,
        versions=seen["versions"],
    )


class Contender:
    """`keep` is how many snapshots each commit leaves; 0 where the server keeps only one anyway."""

    def __init__(self, label, url, pid, token="", keep=0, may_fail=False):
        self.label, self.url, self.pid, self.token = label, url, pid, token
        self.keep, self.may_fail = keep, may_fail
        prefix = self.ask("GET", "/iceberg/v1/config")["defaults"]["prefix"]
        self.tables = f"/iceberg/v1/{prefix}/namespaces/bench/tables"
        namespace = {"namespace": ["bench"], "properties": {}}
        self.ask("POST", f"/iceberg/v1/{prefix}/namespaces", namespace)
        self.metadata_file = self.create_tables("t")

    @classmethod
    def of_weir(cls, server, label="Weir", keep=10):
        return cls(label, server.url, server.process.pid, server.token, keep)

    def ask(self, method, path, body=None):
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        reply = requests.request(method, self.url + path, json=body, headers=headers, timeout=120)
        assert reply.ok, reply.text
        return reply.json()

    def create_tables(self, stem):
        for number in range(TABLES):
            body = {"name": f"{stem}{number}", "schema": SCHEMA, "stage-create": False}
            created = self.ask("POST", self.tables, body | {"properties": {}})
        return created["metadata-location"]

    def metadata(self, stem, client):
        return self.ask("GET", f"{self.tables}/{stem}{client}")["metadata"]

    def stored_versions(self, workload, stem, client):
        if workload.startswith("table"):
            return [max(self.metadata(stem, client).get("current-snapshot-id") or 0, 0)]
        keys = (
            [f"release{client}_{n}" for n in range(3)]
            if workload == "merges"
            else [f"single{client}_0"]
        )
        contents = (self.ask("GET", f"/api/v2/trees/main/contents/{key}") for key in keys)
        return [content["content"]["snapshotId"] for content in contents]

    def generate(self, workload, seconds, size, stem="t"):
        argument = f"{self.tables}/{stem}" if workload.startswith("table") else self.metadata_file
        return generate(
            workload, self.url, self.pid, seconds, argument, size, self.token, self.may_fail
        )

    def run(self, workload, seconds, stem="t"):
        """Also checks that the server ends up with every write that it acknowledged."""
        result = self.generate(workload, seconds, self.keep, stem)
        for client, acknowledged in enumerate(result.versions):
            for stored in self.stored_versions(workload, stem, client):
                assert stored == acknowledged or (result.failures and stored > acknowledged)
            if workload == "table-commits" and self.keep:
                assert len(self.metadata(stem, client)["snapshots"]) == min(self.keep, acknowledged)
        return result

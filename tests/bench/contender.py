"""A running catalog server, and the loads that are put on it."""

import json
import os
import resource
import subprocess
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlparse

import requests
from harness import BIN

SCHEMA = {
    "type": "struct",
    "schema-id": 0,
    "fields": [{"id": n, "name": f"c{n}", "type": "long", "required": False} for n in range(1, 11)],
}
CLIENTS = {"table-commits": 16, "table-loads": 16, "nessie-commits": 16, "merges": 32}


@dataclass
class Result:
    rate: float
    median_ms: float
    p99_ms: float
    failures: int
    server_cpu_us: float
    generator_cpu_us: float
    count: int


def generate(workload, url, token, seconds, argument, keep=0):
    words = [
        workload,
        urlparse(url).port,
        token,
        CLIENTS.get(workload, 16),
        seconds,
        argument,
        keep,
    ]
    seen = json.loads(subprocess.check_output([BIN / "load", *map(str, words)]))
    return seen | {"rate": seen["count"] / seen["elapsed_us"] * 1e6}


class Contender:
    """`keep` is how many snapshots each commit leaves; 0 where the server keeps only one anyway."""

    def __init__(self, label, url, pid, token="", keep=0, may_fail=False):
        self.may_fail = may_fail
        self.label, self.url, self.pid, self.token, self.keep = label, url, pid, token, keep
        prefix = self.ask("GET", "/iceberg/v1/config")["defaults"]["prefix"]
        self.tables = f"/iceberg/v1/{prefix}/namespaces/bench/tables"
        namespace = {"namespace": ["bench"], "properties": {}}
        self.ask("POST", f"/iceberg/v1/{prefix}/namespaces", namespace)
        self.metadata_file = self.create_tables("t")

    def ask(self, method, path, body=None):
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        reply = requests.request(method, self.url + path, json=body, headers=headers, timeout=120)
        assert reply.ok, reply.text
        return reply.json()

    def create_tables(self, stem):
        for number in range(CLIENTS["table-commits"]):
            body = {"name": f"{stem}{number}", "schema": SCHEMA, "stage-create": False}
            created = self.ask("POST", self.tables, body | {"properties": {}})
        return created["metadata-location"]

    def cpu_seconds(self):
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def private_bytes(self):
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.partition("RssAnon:")[2].split()[0]) * 1024

    def stored_version(self, workload, stem, client):
        if workload.startswith("table"):
            table = self.ask("GET", f"{self.tables}/{stem}{client}")["metadata"]
            return max(table.get("current-snapshot-id") or 0, 0)
        key = f"release{client}_2" if workload == "merges" else f"single{client}_0"
        return self.ask("GET", f"/api/v2/trees/main/contents/{key}")["content"]["snapshotId"]

    def run(self, workload, seconds, stem="t", keep=None):
        """Also checks that the server ends up with every write that it acknowledged."""
        argument = f"{self.tables}/{stem}" if workload.startswith("table") else self.metadata_file
        keep = self.keep if keep is None else keep
        server_before, generator_before = self.cpu_seconds(), children_cpu_seconds()
        seen = generate(workload, self.url, self.token, seconds, argument, keep)
        server, generator = (
            self.cpu_seconds() - server_before,
            children_cpu_seconds() - generator_before,
        )

        assert self.may_fail or not seen["failures"], f"{seen['failures']} requests failed"
        for client, acknowledged in enumerate(seen["versions"]):
            stored = self.stored_version(workload, stem, client)
            assert stored == acknowledged or (seen["failures"] and stored > acknowledged)
        count = max(seen["count"], 1)
        return Result(
            rate=seen["rate"],
            median_ms=seen["median_us"] / 1000,
            p99_ms=seen["p99_us"] / 1000,
            failures=seen["failures"],
            server_cpu_us=server / count * 1e6,
            generator_cpu_us=generator / count * 1e6,
            count=seen["count"],
        )


def children_cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime

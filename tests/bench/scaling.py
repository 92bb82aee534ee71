"""How Weir's costs follow the size of the catalog, a table's history and a release's data."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from bench.contender import Contender, generate
from harness import BIN
from harness.minio import REGION, Minio
from harness.sales import CONTRACT, publish_shop, run_job, set_policy
from harness.server import Server
from harness.tables import append

SECONDS = 4


def bytes_in(folder, pattern="*"):
    return sum(path.stat().st_size for path in folder.rglob(pattern) if path.is_file())


def graph_sizes(folder):
    print("\nOperations a second, by the size of the catalog")
    for tables, commits in ((1_000, 10_000), (100_000, 1_000_000)):
        server = Server(folder / str(tables), "--unprotected")
        subprocess.run([BIN / "fill", server.folder, str(tables), str(commits)], check=True)
        stored = bytes_in(server.folder / "store")
        with server:
            weir = Contender("Weir", server.url, server.process.pid, server.token)
            rates = {w: weir.run(w, SECONDS).rate for w in ("merges", "nessie-commits")}
            for workload in ("diffs", "branches"):
                seen = generate(workload, server.url, server.token, SECONDS, "")
                assert seen["failures"] == 0
                rates[workload] = seen["rate"]
        print(
            f"{tables:,} tables and {commits:,} commits of {stored / commits:,.0f} bytes:",
            ", ".join(f"{rate:,.0f} {workload}" for workload, rate in rates.items()),
        )


def http_ceiling(folder, body):
    """Loads a second from a bare libmicrohttpd that has the same reply ready."""
    (folder / "reply").write_bytes(body)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([BIN / "ceiling", folder / "reply"], **pipes) as server:
        url = f"http://127.0.0.1:{int(server.stdout.readline())}"
        return generate("table-loads", url, "", SECONDS, "/table")["rate"]


def commits_on_s3(folder):
    print("\nCommits on S3, against bare unsigned PUTs of the same size")
    with Minio(folder / "minio") as minio, minio.server(folder / "s3", "--unprotected") as server:
        weir = Contender("Weir", server.url, server.process.pid, server.token, keep=10)
        weir.run("table-commits", SECONDS)
        commits = weir.run("table-commits", SECONDS)
        size = len(server.request("GET", f"{weir.tables}/t0", 200).content)

        minio.files.create_dir("open")
        anyone = {"Effect": "Allow", "Principal": "*", "Action": "s3:PutObject"}
        statement = anyone | {"Resource": "arn:aws:s3:::open/*"}
        policy = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
        request = ["-X", "PUT", "--data-binary", policy, f"{minio.endpoint}/open?policy="]
        request += [
            "-H",
            "x-amz-content-sha256: UNSIGNED-PAYLOAD",
            "--aws-sigv4",
            f"aws:amz:{REGION}:s3",
        ]
        subprocess.run(
            ["curl", "-fsS", "-u", f"{minio.access_key}:{minio.secret_key}", *request], check=True
        )
        puts = generate("s3-puts", minio.endpoint, "", SECONDS, "/open/t", size)
        assert puts["failures"] == 0
        print(
            f"{commits.rate:,.0f} commits and {puts['rate']:,.0f} PUTs a second, of {size:,} bytes"
        )


def table_histories(folder):
    print("\nSixteen writers, by the snapshots that each table holds")
    with Server(folder / "histories", "--unprotected") as server:
        weir = Contender("Weir", server.url, server.process.pid, server.token)
        for snapshots in (10, 1000):
            stem = f"keep{snapshots}_"
            weir.create_tables(stem)
            while min(weir.stored_version("table", stem, n) for n in range(16)) < snapshots:
                weir.run("table-commits", 2, stem, snapshots)
            commits = weir.run("table-commits", SECONDS, stem, snapshots)
            loads = weir.run("table-loads", SECONDS, stem)
            reply = server.request("GET", f"{weir.tables}/{stem}0", 200).content
            print(
                f"{snapshots:5}: {commits.rate:,.0f} commits and {loads.rate:,.0f} loads a second; "
                f"the HTTP library alone serves {len(reply):,} bytes "
                f"{http_ceiling(folder, reply):,.0f} times"
            )


def stage_orders(server, branch, first, count):
    ids = pa.array(range(first, first + count))
    append(
        server.branch(branch),
        "sales.orders",
        id=ids,
        customer_id=pc.add(pc.bit_wise_and(ids, 3), 1),
    )


def loads_beside_work(folder):
    print("\nThe 99th percentile of table loads")
    with Server(folder / "busy") as server, ThreadPoolExecutor(2) as pool:
        publish_shop(server)
        weir = Contender("Weir", server.url, server.process.pid, server.token)
        stage_orders(server, "large", 10, 3_000_000)
        set_policy(server, ["retain: {history: 0s, grace: 1s}"])
        idle, stop = weir.run("table-loads", SECONDS), threading.Event()

        def repeat(*command):
            while not stop.is_set():
                server.weir(*command)

        work = [
            pool.submit(repeat, "audit", "large", "--scan"),
            pool.submit(repeat, "gc", "--apply"),
        ]
        try:
            busy = weir.run("table-loads", SECONDS)
        finally:
            stop.set()
        for each in work:
            each.result()
        print(f"idle {idle.p99_ms:.2f} ms; beside audits and clean-up {busy.p99_ms:.2f} ms")


def timed(server, work):
    """Its seconds, and the bytes that it adds to the warehouse: all, and of data."""
    before = bytes_in(server.warehouse), bytes_in(server.warehouse, "*.parquet")
    os.sync()
    started = time.perf_counter()
    work()
    seconds = time.perf_counter() - started
    return (
        seconds,
        bytes_in(server.warehouse) - before[0],
        bytes_in(server.warehouse, "*.parquet") - before[1],
    )


def release_costs(server, branch, first, rows):
    stage_orders(server, branch, first, rows)
    server.weir("audit", branch)

    def publish():
        assert run_job(server, branch)["result"]["committed"]

    def copy():
        staged = server.catalog(branch).load_table("sales.orders").scan(f"id >= {first}").to_arrow()
        append(
            server.catalog("copies"),
            "sales.production",
            **dict(zip(staged.column_names, staged.columns, strict=True)),
        )

    return timed(server, publish), timed(server, copy)


def releases(folder):
    print("\nPublishing an audited release, against copying it into a table with PyIceberg")
    with Server(folder / "releases") as server:
        publish_shop(server, CONTRACT)
        server.weir("branch", "create", "copies")
        first = 10
        for rows in (1_000_000, 10_000_000):
            runs = [release_costs(server, f"r{rows}-{n}", first + n * rows, rows) for n in range(3)]
            first += 3 * rows
            for label, costs in zip(("publish", "copy"), zip(*runs, strict=True), strict=True):
                seconds, written, data = map(statistics.median, zip(*costs, strict=True))
                print(
                    f"{rows:>9,} rows, {label:7} {seconds * 1000:6.1f} ms "
                    f"{written:>11,} bytes, {data:,} of data"
                )


PARTS = (commits_on_s3, table_histories, loads_beside_work, releases, graph_sizes)


def main():
    """Arguments name the parts to run; by default all."""
    for part in (part for part in PARTS if part.__name__ in sys.argv or len(sys.argv) == 1):
        with tempfile.TemporaryDirectory() as folder:
            part(Path(folder))


if __name__ == "__main__":
    main()

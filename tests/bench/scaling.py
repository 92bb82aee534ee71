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
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from bench.contender import TABLES, Contender, generate
from harness import BIN
from harness.minio import REGION, Minio
from harness.nessie import Nessie
from harness.sales import CONTRACT, publish_shop, run_job, set_policy
from harness.server import Server
from harness.tables import append

SECONDS = 4
ROWS_PER_FILE = 1_000_000
FULL_METADATA_LOG = 100


def bytes_in(folder, pattern="*"):
    return sum(path.stat().st_size for path in folder.rglob(pattern) if path.is_file())


def in_turns(one, other):
    """Of five pairs of runs, the one with the median ratio. The machine's speed drifts."""
    pairs = [(one(), other()) for _ in range(5)]
    return sorted(pairs, key=lambda pair: pair[0].rate / pair[1].rate)[len(pairs) // 2]


def hash_of(server, revision):
    return Nessie(server).log(revision, max_records=1)[0]["hash"]


def count_refs(server):
    return sum(map(len, Nessie(server).pages("trees", "references")))


def checked_commits(server, weir, workload, tables):
    before = hash_of(server, "main")
    result = weir.generate(workload, 1, tables)
    assert hash_of(server, f"main~{sum(result.versions)}") == before
    return result


def checked_branches(server, weir):
    before = count_refs(server)
    result = weir.generate("branches", 1, 0)
    assert count_refs(server) == before + sum(result.versions)
    return result


@contextmanager
def filled_catalog(folder, tables, commits):
    """Yields a run for each measure. They are short, so that the small history stays small."""
    server = Server(folder / str(tables), "--unprotected")
    subprocess.run([BIN / "fill", server.folder, str(tables), str(commits)], check=True)
    stored = bytes_in(server.folder / "store") / commits
    print(f"{tables:,} tables and {commits:,} commits; a commit stores {stored:,.0f} bytes")
    with server:
        weir = Contender.of_weir(server)

        def cached_diffs():
            store = server.folder / "store/data.mdb"
            subprocess.run(["cat", store], stdout=subprocess.DEVNULL, check=True)
            return weir.generate("diffs", 1, commits)

        yield {
            "diffs anywhere": partial(weir.generate, "diffs", 1, commits),
            "diffs anywhere, with the store just read": cached_diffs,
            "diffs in the newest 10,000": partial(weir.generate, "diffs", 1, 10_000),
            "commits": partial(checked_commits, server, weir, "scattered-commits", tables),
            "merges": partial(checked_commits, server, weir, "scattered-merges", tables),
            "branches": partial(checked_branches, server, weir),
        }


def graph_sizes(folder):
    print("\nOperations on random tables and commits, by the size of the catalog")
    with (
        filled_catalog(folder, 100_000, 1_000_000) as on_large,
        filled_catalog(folder, 1_000, 10_000) as on_small,
    ):
        for measure in on_small:
            small, large = in_turns(on_small[measure], on_large[measure])
            print(f"{measure}: {small.rate / large.rate:.1f} times slower")
            print(f"  small: {small}\n  large: {large}", flush=True)


def loads_against_ceiling(folder, server, weir, stem):
    """The ceiling is a bare libmicrohttpd that has the same reply ready."""
    reply = server.request("GET", f"{weir.tables}/{stem}0", 200).content
    (folder / "reply").write_bytes(reply)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([BIN / "ceiling", folder / "reply"], **pipes) as bare:
        url = f"http://127.0.0.1:{int(bare.stdout.readline())}"
        loads, ceiling = in_turns(
            lambda: weir.run("table-loads", 2, stem),
            lambda: generate("table-loads", url, bare.pid, 2, "/table"),
        )
    print(f"  loads of {len(reply):,} bytes: {loads}\n  the HTTP library alone: {ceiling}")
    print(f"  Loads reach {loads.rate / ceiling.rate:.0%} of that", flush=True)


def open_bucket(minio, name):
    minio.files.create_dir(name)
    anyone = {"Effect": "Allow", "Principal": "*", "Action": "s3:PutObject"}
    statement = anyone | {"Resource": f"arn:aws:s3:::{name}/*"}
    policy = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
    request = ["-X", "PUT", "--data-binary", policy, f"{minio.endpoint}/{name}?policy="]
    signing = [
        "--aws-sigv4",
        f"aws:amz:{REGION}:s3",
        "-u",
        f"{minio.access_key}:{minio.secret_key}",
    ]
    unhashed = ["-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]
    subprocess.run(["curl", "-fsS", *signing, *unhashed, *request], check=True)


def commits_on_s3(folder):
    print("\nCommits on S3, against bare unsigned PUTs of the same size")
    with Minio(folder / "minio") as minio, minio.server(folder / "s3", "--unprotected") as server:
        weir = Contender.of_weir(server)
        while min(weir.run("table-commits", 2).versions) < FULL_METADATA_LOG:
            pass
        size = len(server.request("GET", f"{weir.tables}/t0", 200).content)
        open_bucket(minio, "open")
        bare = ("s3-puts", minio.endpoint, minio.process.pid, SECONDS, "/open/t", size)
        commits, puts = in_turns(
            lambda: weir.run("table-commits", SECONDS), lambda: generate(*bare)
        )
        print(f"  commits: {commits}\n  PUTs of {size:,} bytes: {puts}")
        print(f"Commits reach {commits.rate / puts.rate:.0%} of the PUTs")


def table_histories(folder):
    print("\nSixteen clients, by the snapshots that each table holds")
    with Server(folder / "histories", "--unprotected") as server:
        weir = Contender.of_weir(server)

        def commits(snapshots):
            weir.keep = snapshots
            return weir.run("table-commits", 2, f"keep{snapshots}_")

        for snapshots in (10, 1000):
            weir.create_tables(f"keep{snapshots}_")
            while min(commits(snapshots).versions) < max(snapshots, FULL_METADATA_LOG):
                pass
            print(f"{snapshots} snapshots")
            loads_against_ceiling(folder, server, weir, f"keep{snapshots}_")
        few, many = in_turns(lambda: commits(10), lambda: commits(1000))
    print(f"Commits\n  on 10: {few}\n  on 1000: {many}")
    print(f"Commits are {few.rate / many.rate:.1f} times slower")


def stage_orders(server, branch, first, count):
    catalog = server.branch(branch)
    for start in range(first, first + count, ROWS_PER_FILE):
        ids = pa.array(range(start, start + ROWS_PER_FILE))
        append(catalog, "sales.orders", id=ids, customer_id=pc.add(pc.bit_wise_and(ids, 3), 1))


def loads_beside_work(folder):
    print("\nTable loads at a steady pace")
    with Server(folder / "busy") as server, ThreadPoolExecutor(2) as pool:
        publish_shop(server)
        weir, main = Contender.of_weir(server), server.catalog()
        for number in range(10 * TABLES):
            append(main, f"bench.t{number % TABLES}", c1=[number])
        stage_orders(server, "large", 10, 3_000_000)
        set_policy(server, ["retain: {history: 0s, grace: 1s}"])
        # The quietest run, since a noisy one would flatter the ratio.
        idle = min((weir.run("table-loads-paced", 4) for _ in range(3)), key=lambda r: r.p99_ms)
        stop = threading.Event()

        def repeat(*command):
            runs = 0
            while server.weir(*command) and not stop.is_set():
                runs += 1
            return runs

        work = [
            pool.submit(repeat, "audit", "large", "--scan"),
            pool.submit(repeat, "gc", "--apply"),
        ]
        try:
            busy = weir.run("table-loads-paced", 10)
        finally:
            stop.set()
        audits, clean_ups = (each.result() for each in work)
        assert audits and clean_ups
        print(f"  idle: {idle}\n  beside {audits} audits and {clean_ups} clean-ups: {busy}")
        print(f"The 99th percentile is {busy.p99_ms / idle.p99_ms:.1f} times as long")


def bytes_written(server):
    """To files, by the server and by this client. Space that is reused counts too."""
    counters = (Path(f"/proc/{pid}/io").read_text() for pid in (server.process.pid, "self"))
    return sum(int(text.partition("wchar:")[2].split()[0]) for text in counters)


def timed(server, work):
    """Its seconds, the bytes that it writes, and the bytes of data files that it adds."""
    before = bytes_written(server), bytes_in(server.warehouse, "*.parquet")
    os.sync()
    started = time.perf_counter()
    work()
    seconds = time.perf_counter() - started
    return (
        seconds,
        bytes_written(server) - before[0],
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
            publish, copy = (
                [*map(statistics.median, zip(*c, strict=True))] for c in zip(*runs, strict=True)
            )
            assert publish[2] == 0
            print(f"{rows:,} rows in {rows // ROWS_PER_FILE} files")
            for label, (seconds, written, data) in {"publish": publish, "copy": copy}.items():
                print(f"  {label}: {seconds * 1000:.1f} ms, {written:,} bytes, {data:,} of data")
            time_saved, bytes_saved = (1 - publish[n] / copy[n] for n in (0, 1))
            print(f"  {time_saved:.1%} less time, {bytes_saved:.1%} fewer bytes")


PARTS = (commits_on_s3, table_histories, loads_beside_work, releases, graph_sizes)


def main():
    """Arguments name the parts to run; by default all."""
    for part in (part for part in PARTS if part.__name__ in sys.argv or len(sys.argv) == 1):
        with tempfile.TemporaryDirectory() as folder:
            part(Path(folder))


if __name__ == "__main__":
    main()

"""Many pipelines append to one fact table and publish at once.

Run from tests/ with a release build: WEIR_BIN=../build/release/bin python -m bench.publish_queue
"""

import argparse
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness.sales import CONTRACT, blocking, run_job
from harness.server import Server
from harness.tables import append, column

CUSTOMERS = 10_000


def rows(first, count):
    ids = range(first, first + count)
    return {"id": ids, "customer_id": [key % CUSTOMERS for key in ids]}


def timed_publish(server, branch):
    started = time.perf_counter()
    return run_job(server, branch), time.perf_counter() - started


def run_round(server, label, first, options, bad=None):
    """Returns the ids that were published, and the commits."""
    staged = {}
    for number in range(options.pipelines):
        branch = f"{label}-{number}"
        staged[branch] = rows(first + number * options.rows, options.rows)
        if number == bad:
            staged[branch]["customer_id"][0] = -1
        append(server.branch(branch), "sales.orders", **staged[branch])

    started = time.perf_counter()
    with ThreadPoolExecutor(options.pipelines) as pool:
        jobs, waits = zip(*pool.map(lambda b: timed_publish(server, b), staged), strict=True)
    seconds = time.perf_counter() - started

    refused = [job for job in jobs if job["error"]]
    assert [job["source"] for job in refused] == ([] if bad is None else [f"{label}-{bad}"])
    assert all("relationships" in blocking(job["result"])[0] for job in refused)
    median = statistics.median(waits)
    print(
        f"{label:10} {(len(jobs) - len(refused)) / seconds:6.1f} publishes/s   "
        f"median wait {median:.2f} s   slowest {max(waits) / median:.1f}x the median"
    )
    landed = [job for job in jobs if not job["error"]]
    ids = [key for job in landed for key in staged[job["source"]]["id"]]
    return ids, [job["result"]["commit"] for job in landed]


def passes_by_itself(server, commit):
    """Against the empty root every table and check is new, and --scan trusts nothing stored."""
    job = run_job(server, f"@{commit}", target="empty", dry_run=True, scan=True)
    checks = job["result"]["audit"]["checks"]
    return [(check["outcome"], check["evidence"]) for check in checks] == [("pass", "scan")] * 4


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pipelines", type=int, default=32)
    parser.add_argument("--rows", type=int, default=10_000, help="in each release")
    parser.add_argument("--table-rows", type=int, default=1_000_000, help="at the start")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder, Server(Path(folder) / "weir") as server:
        server.weir("branch", "create", "empty", "--from", "main~1")
        catalog = server.branch("start")
        append(catalog, "sales.customer", id=range(CUSTOMERS))
        append(catalog, "sales.orders", **rows(0, options.table_rows))
        server.apply("contract", CONTRACT, "start")
        server.weir("publish", "start")

        expected, commits = list(range(options.table_rows)), []
        rounds = {"good-1": None, "good-2": None, "good-3": None, "one-bad": options.pipelines // 2}
        for label, bad in rounds.items():
            ids, published = run_round(server, label, max(expected) + 1, options, bad)
            expected += ids
            commits += published
        assert column(server.catalog(), "sales.orders", "id") == sorted(expected)
        assert all(passes_by_itself(server, commit) for commit in commits)
        print(f"No row is lost or doubled, and all {len(commits)} commits pass a full scan.")


if __name__ == "__main__":
    main()

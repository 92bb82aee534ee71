"""Weir and the real Nessie server in turn, under the same loads. `make bench` runs it."""

import argparse
import os
import statistics
import tempfile
import time
from contextlib import ExitStack
from html import escape
from itertools import product
from math import log10
from pathlib import Path

import requests
from bench.contender import CLIENTS, Contender
from harness.minio import Minio
from harness.nessie_server import VERSION, NessieServer
from harness.server import Server
from harness.usage import cpu_seconds, private_bytes

NESSIE = f"Nessie {VERSION}, S3"
LEAST_WARM_ROUNDS = 5
MOST_QUIET_WAITS = 40


def warm(contender, seconds, least_rounds, most_rounds):
    """Until two rounds in a row make no workload a tenth faster than it has been."""
    best, flat_rounds = dict.fromkeys(CLIENTS, 0), 0
    for done in range(1, most_rounds + 1):
        rates = {workload: round(contender.run(workload, seconds).rate) for workload in CLIENTS}
        print(f"warming {contender.label}: {rates}", flush=True)
        is_flat = all(rates[workload] < 1.1 * best[workload] for workload in CLIENTS)
        flat_rounds = flat_rounds + 1 if is_flat else 0
        if flat_rounds >= 2 and done >= least_rounds:
            return True
        best = {workload: max(best[workload], rates[workload]) for workload in CLIENTS}
    return False


def time_to_first_answer(server):
    """The median of five starts, since the first may fetch the program or find it uncached."""

    def start():
        before = time.perf_counter()
        with server:
            requests.get(f"{server.url}/api/v2/config", timeout=10).raise_for_status()
            return time.perf_counter() - before

    return statistics.median(start() for _ in range(5))


def start_weir(running, label, server):
    started_in = time_to_first_answer(server)
    weir = Contender.of_weir(running.enter_context(server), label)
    warm(weir, 1, 2, 2)
    return {"contender": weir, "start": started_in}


def start_nessie(running, folder, minio, options):
    server = NessieServer(folder, minio, "s3://lake/nessie")
    server.java_flags = ()
    server.settings |= {
        "nessie.version.store.type": "ROCKSDB",
        "nessie.version.store.persist.rocks.database-path": folder / "rocks",
    }
    minio.files.create_dir("lake")
    started_in = time_to_first_answer(server)
    running.enter_context(server)
    nessie = Contender(NESSIE, server.url, server.process.pid, may_fail=True)
    is_warm = warm(nessie, options.warm_seconds, LEAST_WARM_ROUNDS, options.warm_rounds)
    return {"contender": nessie, "start": started_in, "is_warm": is_warm}


def wait_until_quiet(pids):
    """So that no server's compaction or clean-up runs in another's turn."""
    os.sync()
    for _ in range(MOST_QUIET_WAITS):
        before = sum(map(cpu_seconds, pids))
        time.sleep(0.5)
        if sum(map(cpu_seconds, pids)) - before < 0.05:
            return


def measure(figures, minio, options):
    """The servers take turns, so that a drift in the machine's speed reaches all alike."""
    contenders = [measured["contender"] for measured in figures.values()]
    pids = [minio.process.pid, *(contender.pid for contender in contenders)]
    for measured in figures.values():
        measured["rounds"] = {workload: [] for workload in CLIENTS}
    for _, workload, contender in product(range(options.rounds), CLIENTS, contenders):
        wait_until_quiet(pids)
        result = contender.run(workload, options.seconds)
        figures[contender.label]["rounds"][workload].append(result)
        figures[contender.label]["memory"] = private_bytes(contender.pid)
        print(f"{contender.label}, {workload}: {result}", flush=True)
    for measured in figures.values():
        measured["loads"] = {
            workload: sorted(results, key=lambda result: result.rate)[len(results) // 2]
            for workload, results in measured["rounds"].items()
        }


def ratio(figures, label, workload):
    return figures[label]["loads"][workload].rate / figures[NESSIE]["loads"][workload].rate


def ratio_range(figures, label, workload):
    if label == NESSIE:
        return ""
    ours, theirs = (figures[server]["rounds"][workload] for server in (label, NESSIE))
    ratios = [one.rate / other.rate for one, other in zip(ours, theirs, strict=True)]
    return f"{min(ratios):.1f} to {max(ratios):.1f}"


def print_loads(figures):
    print(
        "\n| Workload | Server | A second | Ratio | By round | Median ms | p99 ms | Failed "
        "| CPU µs: server, generator |"
    )
    print("|---|---|--:|--:|--:|--:|--:|--:|--:|")
    for workload in CLIENTS:
        for label, measured in figures.items():
            r, rounds = measured["loads"][workload], measured["rounds"][workload]
            failures = sum(each.failures for each in rounds)
            print(
                f"| {workload} | {label} | {r.rate:,.0f} | {ratio(figures, label, workload):.1f} "
                f"| {ratio_range(figures, label, workload)} | {r.median_ms:.2f} | {r.p99_ms:.1f} "
                f"| {failures / (sum(each.count for each in rounds) + failures):.1%} "
                f"| {r.server_cpu_us:,.0f}, {r.generator_cpu_us:.0f} |"
            )


def print_footprints(figures):
    peer = figures[NESSIE]
    print("\n| Server | Private memory after the loads | At the peak | Time to first answer |")
    print("|---|--:|--:|--:|")
    for label, measured in figures.items():
        memory, start = measured["memory"], measured["start"]
        peak = max(result.peak_bytes for rounds in measured["rounds"].values() for result in rounds)
        print(
            f"| {label} | {memory / 1e6:,.0f} MB (1/{peer['memory'] / memory:.0f}) "
            f"| {peak / 1e6:,.0f} MB | {start * 1000:,.0f} ms (1/{peer['start'] / start:.0f}) |"
        )


def print_conditions(figures):
    processor = Path("/proc/cpuinfo").read_text().partition("model name")[2].splitlines()[:1]
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    print(
        f"\n{os.cpu_count()} cores",
        *(p.strip("\t: ") for p in processor),
        f"{memory:.0f} GiB",
        sep=", ",
    )
    print("Nessie's RocksDB does not sync, and it keeps one snapshot a table.")
    print("Weir syncs, signs, authenticates and keeps ten. Its `main` is not protected.")
    if not figures[NESSIE]["is_warm"]:
        print("Nessie was still speeding up, so the ratios are too high: pass more --warm-rounds.")


def write_plot(file, figures):
    """Bars of the rates, on a log scale."""
    parts, top = [], 0
    for workload in CLIENTS:
        top += 28
        parts.append(
            f'<text x="8" y="{top}" font-weight="bold">{workload}, a second (log scale)</text>'
        )
        for label, measured in figures.items():
            top, r = top + 20, measured["loads"][workload]
            caption = f"{r.rate:,.0f} ({ratio(figures, label, workload):.1f}x), "
            caption += f"median {r.median_ms:.1f} ms, p99 {r.p99_ms:.0f} ms"
            width, colour = 80 * log10(max(r.rate, 1)), "#8a9999" if label == NESSIE else "#0b7a75"
            parts.append(
                f'<text x="16" y="{top}">{escape(label)}</text>'
                f'<rect x="150" y="{top - 12}" width="{width:.0f}" height="15" fill="{colour}"/>'
                f'<text x="{156 + width:.0f}" y="{top}">{caption}</text>'
            )
    size = f'width="820" height="{top + 16}"'
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    )
    file.write_text(f'{head}<rect {size} fill="#fff"/>{"".join(parts)}</svg>\n')
    print(f"\nThe plot is in {file}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=10, help="of each measurement")
    parser.add_argument("--rounds", type=int, default=5, help="of which the median is shown")
    parser.add_argument("--warm-seconds", type=int, default=15)
    parser.add_argument("--warm-rounds", type=int, default=12)
    parser.add_argument("--plot", type=Path, default=Path("bench.svg"))
    options = parser.parse_args()

    with ExitStack() as running:
        folder = Path(running.enter_context(tempfile.TemporaryDirectory()))
        minio = running.enter_context(Minio(folder / "minio"))
        figures = {NESSIE: start_nessie(running, folder, minio, options)}
        for label, server in {
            "Weir, S3": minio.server(folder / "on-s3", "--unprotected"),
            "Weir, local files": Server(folder / "local", "--unprotected"),
        }.items():
            figures[label] = start_weir(running, label, server)
        measure(figures, minio, options)
    print_loads(figures)
    print_footprints(figures)
    print_conditions(figures)
    write_plot(options.plot, figures)


if __name__ == "__main__":
    main()

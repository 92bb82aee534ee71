"""Weir and the real Nessie server in turn, under the same loads. `make bench` runs it."""

import argparse
import tempfile
import time
from html import escape
from math import log10
from pathlib import Path

import requests
from bench.contender import CLIENTS, Contender
from harness.minio import Minio
from harness.nessie_server import VERSION, NessieServer
from harness.server import Server

NESSIE = f"Nessie {VERSION}, S3"


def warm(contender, seconds, most_rounds):
    """Until a whole round makes no workload a tenth faster than it has been."""
    best = dict.fromkeys(CLIENTS, 0)
    for _ in range(most_rounds):
        rates = {workload: contender.run(workload, seconds).rate for workload in CLIENTS}
        print(
            f"warming {contender.label}:", {w: round(rate) for w, rate in rates.items()}, flush=True
        )
        if all(rates[workload] < 1.1 * best[workload] for workload in CLIENTS):
            return
        best = {workload: max(best[workload], rates[workload]) for workload in CLIENTS}
    print(f"{contender.label} was still speeding up; pass more --warm-rounds.")


def measure(contender, started_in, seconds):
    results = {workload: contender.run(workload, seconds) for workload in CLIENTS}
    return {"loads": results, "memory": contender.private_bytes(), "start": started_in}


def measure_weir(label, server, options):
    before = time.perf_counter()
    with server:
        requests.get(f"{server.url}/api/v2/config", timeout=10).raise_for_status()
        started_in = time.perf_counter() - before
        weir = Contender(label, server.url, server.process.pid, server.token, keep=10)
        warm(weir, 1, 3)
        return measure(weir, started_in, options.seconds)


def measure_nessie(folder, minio, options):
    server = NessieServer(folder, minio, "s3://lake/nessie")
    server.java_flags = ()
    server.settings |= {
        "nessie.version.store.type": "ROCKSDB",
        "nessie.version.store.persist.rocks.database-path": folder / "rocks",
    }
    minio.files.create_dir("lake")
    with server:
        started_in = time.perf_counter() - server.launched_at
        nessie = Contender(NESSIE, server.url, server.process.pid, may_fail=True)
        warm(nessie, options.warm_seconds, options.warm_rounds)
        return measure(nessie, started_in, options.seconds)


def print_tables(figures):
    peer = figures[NESSIE]
    print(
        "\n| Workload | Server | A second | Ratio | Median ms | p99 ms | Failed "
        "| CPU µs: server, generator |"
    )
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for workload in CLIENTS:
        for label, measured in figures.items():
            r = measured["loads"][workload]
            cells = [
                workload,
                label,
                f"{r.rate:,.0f}",
                f"{r.rate / peer['loads'][workload].rate:.1f}",
            ]
            cells += [f"{r.median_ms:.2f}", f"{r.p99_ms:.1f}", str(r.failures)]
            print(
                "| "
                + " | ".join([*cells, f"{r.server_cpu_us:,.0f}, {r.generator_cpu_us:.0f}"])
                + " |"
            )
    print("\n| Server | Private memory after the loads | Time to first answer |\n|---|--:|--:|")
    for label, measured in figures.items():
        memory, start = measured["memory"], measured["start"]
        print(
            f"| {label} | {memory / 1e6:,.0f} MB (1/{peer['memory'] / memory:.0f}) "
            f"| {start * 1000:,.0f} ms (1/{peer['start'] / start:.0f}) |"
        )


def write_plot(file, figures):
    """Bars of the rates, on a log scale."""
    parts, top = [], 0
    for workload in CLIENTS:
        top += 28
        parts.append(
            f'<text x="8" y="{top}" font-weight="bold">{workload}, a second (log scale)</text>'
        )
        for label, measured in figures.items():
            top, rate = top + 20, measured["loads"][workload].rate
            width, colour = 90 * log10(max(rate, 1)), "#8a9999" if label == NESSIE else "#0b7a75"
            parts.append(
                f'<text x="16" y="{top}">{escape(label)}</text>'
                f'<rect x="150" y="{top - 12}" width="{width:.0f}" height="15" fill="{colour}"/>'
                f'<text x="{156 + width:.0f}" y="{top}">{rate:,.0f}</text>'
            )
    size = f'width="660" height="{top + 16}"'
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    )
    file.write_text(f'{head}<rect {size} fill="#fff"/>{"".join(parts)}</svg>\n')
    print(f"\nThe plot is in {file}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=10, help="of each measurement")
    parser.add_argument("--warm-seconds", type=int, default=15)
    parser.add_argument("--warm-rounds", type=int, default=10)
    parser.add_argument("--plot", type=Path, default=Path("bench.svg"))
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as name, Minio(Path(name) / "minio") as minio:
        folder = Path(name)
        figures = {NESSIE: measure_nessie(folder, minio, options)}
        for label, server in {
            "Weir, S3": minio.server(folder / "on-s3", "--unprotected"),
            "Weir, local files": Server(folder / "local", "--unprotected"),
        }.items():
            figures[label] = measure_weir(label, server, options)
    print_tables(figures)
    write_plot(options.plot, figures)


if __name__ == "__main__":
    main()

"""Times the audit of a 1% append to TPC-H against one DuckDB query per check over the same files.

    WEIR_BIN=build/release/bin build/venv/bin/python tests/bench/audit_speed.py --scale 10

It does so at that scale and at a tenth of it, with the same append. Scale 10 needs 4 GB of disk,
which --data keeps for the next time.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb_cli
import pyarrow.compute as pc
import pyarrow.parquet as pq

sys.path.insert(0, str(Path(__file__).parents[1]))
from harness.audits import audit, publish, put_contract
from harness.server import Server

Files = dict[str, list[Path]]
Check = tuple[str, Any, str]

DUCKDB = Path(duckdb_cli.__file__).with_name("duckdb")
FILES_PER_SCALE = {"customer": 1, "orders": 10, "lineitem": 10}
NEW_KEYS = 10**10


def rows_where(table: str, check: Any, violation: str) -> Check:
    return table, check, f"select count(*) from {table} where {violation}"


def not_null(table: str, column: str) -> Check:
    return rows_where(table, {"not_null": column}, f"{column} is null")


def among(table: str, column: str, *values: str) -> Check:
    check = {"accepted_values": {"column": column, "values": list(values)}}
    return rows_where(table, check, f"{column} not in {values}")


def between(table: str, column: str, least: float, most: float) -> Check:
    check = {"accepted_range": {"column": column, "min": least, "max": most}}
    return rows_where(table, check, f"{column} not between {least} and {most}")


def unique(table: str, *columns: str) -> Check:
    repeats = f"select 1 from {table} group by {', '.join(columns)} having count(*) > 1"
    return table, {"unique": {"columns": list(columns)}}, f"select count(*) from ({repeats})"


def refers(table: str, column: str, parent: str, key: str) -> Check:
    check = {"relationships": {"column": column, "to": f"tpch.{parent}", "field": key}}
    return table, check, f"select count(*) from {table} anti join {parent} on {column} = {key}"


def metric(table: str, comparison: str) -> Check:
    sql = comparison.replace("row_count", "count(*)")
    return table, comparison, f"select (not {sql})::int from {table}"


# Each baseline query gives 0 when its check holds.
CHECKS = [
    not_null("customer", "c_custkey"),
    unique("customer", "c_custkey"),
    between("customer", "c_nationkey", 0, 24),
    rows_where(
        "customer",
        {"matches": {"column": "c_phone", "regex": "^[0-9-]+$"}},
        "not regexp_matches(c_phone, '^[0-9-]+$')",
    ),
    not_null("orders", "o_orderkey"),
    not_null("orders", "o_custkey"),
    unique("orders", "o_orderkey"),
    refers("orders", "o_custkey", "customer", "c_custkey"),
    among("orders", "o_orderstatus", "F", "O", "P"),
    metric("orders", "max(o_totalprice) < 10000000"),
    metric("orders", "row_count > 1000"),
    not_null("lineitem", "l_orderkey"),
    not_null("lineitem", "l_shipdate"),
    unique("lineitem", "l_orderkey", "l_linenumber"),
    refers("lineitem", "l_orderkey", "orders", "o_orderkey"),
    among("lineitem", "l_returnflag", "A", "N", "R"),
    among("lineitem", "l_shipmode", "AIR", "FOB", "MAIL", "RAIL", "REG AIR", "SHIP", "TRUCK"),
    between("lineitem", "l_discount", 0, 0.1),
    rows_where(
        "lineitem",
        {"expression_is_true": {"expression": "l_shipdate <= l_receiptdate"}},
        "not l_shipdate <= l_receiptdate",
    ),
    metric("lineitem", "sum(l_extendedprice) > 0"),
]


def generate(folder: Path, scale: float) -> Files:
    """tpchgen-cli leaves alone the files that it has already completed."""
    files = {}
    for table, per_scale in FILES_PER_SCALE.items():
        options = [f"--scale-factor={scale}", f"--tables={table}", f"--output-dir={folder / table}"]
        parts = f"--parts={max(1, round(scale * per_scale))}"
        command = [str(Path(sys.executable).with_name("tpchgen-cli")), "parquet", *options, parts]
        subprocess.run(command, check=True, stderr=subprocess.DEVNULL)
        files[table] = sorted((folder / table).rglob("*.parquet"))
    return files


def linked(files: Files, folder: Path, prefix: str) -> Files:
    """The same rows in files that no audit has seen, so that no stored result serves."""

    def link(path: Path) -> Path:
        os.link(path, folder / f"{prefix}-{path.name}")
        return folder / f"{prefix}-{path.name}"

    return {table: [link(path) for path in paths] for table, paths in files.items()}


def generate_append(folder: Path, scale: float, table_scale: float) -> Files:
    """New customers, and new orders from customers all over the existing table."""
    files = generate(folder, scale)
    for path in (path for paths in files.values() for path in paths):
        rows = pq.read_table(path)
        for index, field in enumerate(rows.schema):
            if field.name in ("c_custkey", "o_orderkey", "l_orderkey"):
                rows = rows.set_column(index, field, pc.add(rows[index], NEW_KEYS))
            elif field.name == "o_custkey":
                spread = pc.multiply(rows[index], round(table_scale / scale))
                rows = rows.set_column(index, field, spread)
        pq.write_table(rows, path, store_decimal_as_integer=True)
    return files


def add(server: Server, branch: str, files: Files) -> None:
    catalog = server.branch(branch)
    catalog.create_namespace_if_not_exists("tpch")
    for name, paths in files.items():
        table = catalog.create_table_if_not_exists(f"tpch.{name}", pq.read_schema(paths[0]))
        table.add_files([str(path) for path in paths])


def time_baseline(files: Files, folder: Path) -> float:
    """All the queries in one process, with DuckDB's own settings."""
    views = [f"create view {t} as from read_parquet({list(map(str, files[t]))})" for t in files]
    script = ";\n".join([*views, *(sql for _, _, sql in CHECKS)])
    command = [str(DUCKDB), "-init", os.devnull, "-bail", "-csv", "-noheader"]
    started = time.monotonic()
    answers = subprocess.check_output(command, input=script, text=True, cwd=folder).split()
    assert answers == ["0"] * len(CHECKS), answers
    return time.monotonic() - started


def time_audit(server: Server, branch: str, scan: bool, verbose: bool) -> float:
    started = time.monotonic()
    results = audit(server, branch, scan=scan).values()
    seconds = time.monotonic() - started
    assert [result["outcome"] for result in results] == ["pass"] * len(CHECKS), results
    assert all(result["evidence"] != "reused" for result in results)
    for result in results if verbose else []:
        print("  {id:<60} {evidence:<12} {files_read:>4} files {bytes_read:>12,}".format(**result))
    return seconds


@dataclass
class Seconds:
    baseline: float
    audit: float
    scan: float


def measure(folder: Path, scale: float, options: argparse.Namespace) -> Seconds:
    tpch = generate((options.data or folder) / f"scale-{scale:g}", scale)
    appended = generate_append(folder / "append", options.scale / 100, scale)
    config = f"engine: {{memory: {options.memory}}}"
    with Server(folder / "weir", config=config) as server:
        base = linked(tpch, server.warehouse, "base")
        add(server, "base", base)
        contract = {f"tpch.{t}": [c for table, c, _ in CHECKS if table == t] for t in base}
        put_contract(server, "base", contract)
        publish(server, "base")

        runs = []
        for run in range(options.runs):
            branch, verbose = f"append{run}", options.verbose and run == 0
            add(server, branch, linked(appended, server.warehouse, branch))
            baseline = time_baseline({t: base[t] + appended[t] for t in base}, folder)
            times = [time_audit(server, branch, scan, verbose) for scan in (False, True)]
            runs.append((baseline, *times))
            print(
                "scale {:g}: baseline {:.3f} s, audit {:.3f} s, --scan {:.3f} s".format(
                    scale, *runs[-1]
                )
            )
        return Seconds(*map(statistics.median, zip(*runs, strict=True)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scale", type=float, default=10)
    parser.add_argument("--runs", type=int, default=3, help="of which the median is given")
    parser.add_argument("--memory", default="8GB", help="of the audit's DuckDB")
    parser.add_argument("--verbose", action="store_true", help="show what each check read")
    parser.add_argument("--data", type=Path, help="a folder that keeps TPC-H for the next time")
    options = parser.parse_args()
    if options.data:
        options.data = options.data.resolve()
        options.data.mkdir(parents=True, exist_ok=True)

    measured = {}
    for scale in (options.scale / 10, options.scale):
        with tempfile.TemporaryDirectory(dir=options.data) as folder:
            measured[scale] = measure(Path(folder), scale, options)
    print(f"{len(CHECKS)} checks, {os.cpu_count()} cores, an append of scale {options.scale / 100}")
    print("scale   one query per check   audit   audit --scan")
    for scale, took in measured.items():
        print(f"{scale:5g} {took.baseline:19.2f} s {took.audit:5.2f} s {took.scan:12.2f} s")
    small, large = measured.values()
    print(f"audit: {large.baseline / large.audit:.1f} times as fast as the baseline (target 10)")
    print(f"--scan: {large.baseline / large.scan:.2f} times as fast as the baseline (target 1)")
    print(f"tenfold table: {large.audit / small.audit:.2f} times as long (target at most 2)")


if __name__ == "__main__":
    main()

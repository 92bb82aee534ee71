"""DuckDB has its own manifest writer, which gives sequence numbers explicitly."""

import subprocess

import pytest
from harness import tools
from harness.merging.refs import branch, merge
from harness.tables import append, column

pytestmark = pytest.mark.engines
EXTENSIONS = ("httpfs", "avro", "iceberg")


def duckdb(user, ref, sql):
    packages = ("duckdb-cli", *(f"duckdb-extension-{name}" for name in EXTENSIONS))
    env = tools.python_env("duckdb-client", *(f"{package}==1.5.5" for package in packages))
    loads = [f"LOAD '{next(env.rglob(f'{name}.duckdb_extension'))}';" for name in EXTENSIONS]
    attach = (
        f"ATTACH '{ref}' AS lake (TYPE iceberg, ENDPOINT '{user.server.url}/iceberg',"
        f" TOKEN '{user.token}', ACCESS_DELEGATION_MODE 'none');"
    )
    done = subprocess.run(
        [env / "bin/duckdb", "-bail", "-csv", "-noheader"],
        input="\n".join(["SET autoinstall_known_extensions = false;", *loads, attach, sql]),
        env=user.env,
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_what_duckdb_writes_merges_and_reads_back(server):
    append(server.catalog(), "n.t", id=[1, 2, 3])
    for name in ("a", "b"):
        branch(server, name)
    duckdb(server, "a", "INSERT INTO lake.n.t VALUES (4), (5);")
    duckdb(server, "b", "INSERT INTO lake.n.t VALUES (6);")
    merge(server, "a")
    merge(server, "b")

    merge(server, "main", "a")
    duckdb(
        server, "a", "DELETE FROM lake.n.t WHERE id = 2; UPDATE lake.n.t SET id = 7 WHERE id = 4;"
    )
    merge(server, "a")
    assert column(server.catalog(), "n.t", "id") == [1, 3, 5, 6, 7]
    assert duckdb(server, "main", "SELECT id FROM lake.n.t ORDER BY id;") == list("13567")

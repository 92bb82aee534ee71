"""What the tests of clean-up share."""

import os
import time
from pathlib import Path
from urllib.parse import urlparse

import pyarrow as pa

from harness.tables import column

NOTHING = "retain: {history: 0s, idle_branches: 1d, grace: 0s}"


def files(server, pattern="*.*"):
    return {path for path in server.warehouse.rglob(pattern) if path.is_file()}


def path_of(location):
    return Path(urlparse(location).path)


def age_files(server):
    """Clean-up never deletes a file of the last second."""
    for path in files(server):
        os.utime(path, (time.time() - 5,) * 2)


def gc(server, *flags):
    age_files(server)
    return server.json("gc", *flags)


def ids(server, ref="main", table="sales.orders"):
    return column(server.catalog(ref), table, "id")


def verify(server):
    server.weir("verify", "main", "--trust", server.folder / "signing.pub")


def replace_orders(server, branch, order):
    rows = pa.table({"id": [order], "customer_id": [1]})
    server.branch(branch).load_table("sales.orders").overwrite(rows)
    commit = server.json("publish", branch)["commit"]
    server.weir("branch", "delete", branch)
    return commit

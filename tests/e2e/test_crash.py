"""kill -9 under load."""

import itertools
import os
import random
import time
from concurrent.futures import ThreadPoolExecutor

import requests
from harness.sales import run_job

KILLS = 5 * int(os.environ.get("WEIR_TEST_SCALE", "1"))
WRITERS = 6
SCHEMA = {"type": "struct", "fields": [{"id": 1, "name": "id", "type": "long", "required": False}]}


def set_release(server, ref, writer, number):
    """One commit that stamps both of the writer's tables."""
    update = {"action": "set-properties", "updates": {"release": str(number)}}
    changes = [
        {"identifier": {"namespace": ["db"], "name": name}, "requirements": [], "updates": [update]}
        for name in (f"fact{writer}", f"dim{writer}")
    ]
    path = f"/iceberg/v1/{ref}/transactions/commit"
    server.request("POST", path, 204, json={"table-changes": changes})


def write_until_killed(server, writer, numbers):
    """Odd writers publish branches; even ones commit straight to main."""
    acknowledged = None
    try:
        for number in itertools.islice(numbers, 5000):
            branch = f"w{writer}-{number}"
            if writer % 2:
                server.request("POST", "/weir/v1/refs", json={"name": branch}).raise_for_status()
                set_release(server, branch, writer, number)
                assert run_job(server, branch)["state"] == "succeeded"
            else:
                set_release(server, "main", writer, number)
            acknowledged = number
    except (requests.ConnectionError, requests.exceptions.ChunkedEncodingError):
        pass
    return acknowledged


def release_of(server, table):
    loaded = server.request("GET", f"/iceberg/v1/main/namespaces/db/tables/{table}", 200).json()
    return int(loaded["metadata"]["properties"].get("release", 0))


def test_every_acknowledged_commit_survives_kill_9(server):
    server.catalog().create_namespace("db")
    for writer, kind in itertools.product(range(WRITERS), ("fact", "dim")):
        body = {"name": f"{kind}{writer}", "schema": SCHEMA}
        server.request("POST", "/iceberg/v1/main/namespaces/db/tables", 200, json=body)
    counters = [itertools.count(1) for _ in range(WRITERS)]
    known, delays = [0] * WRITERS, random.Random(9)

    for _ in range(KILLS):
        with ThreadPoolExecutor(WRITERS) as pool:
            runs = [pool.submit(write_until_killed, server, *w) for w in enumerate(counters)]
            time.sleep(delays.uniform(0.05, 0.6))
            server.kill()
        server.start()
        for writer, run in enumerate(runs):
            stored = release_of(server, f"fact{writer}")
            assert stored == release_of(server, f"dim{writer}")
            assert stored >= (run.result() or known[writer])
            known[writer] = stored

    assert min(known) > 0
    server.weir("verify", "main", "--trust", server.folder / "signing.pub")

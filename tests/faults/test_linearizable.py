"""Concurrent operations on a few refs, judged by Porcupine against one register for each ref."""

import json
import os
import random
import shutil
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import requests
from harness.tools import conda_env

pytestmark = pytest.mark.engines

CLIENTS, REFS = 8, ["a", "b"]
STEPS = 150 * int(os.environ.get("WEIR_TEST_SCALE", "1"))
KINDS = ["read", "read", "commit", "commit", "create", "assign", "assign", "delete"]


@pytest.fixture
def judge(tmp_path):
    go = shutil.which("go") or conda_env("go", "go-nocgo=1.22") / "bin/go"
    source, program = Path(__file__).with_name("linearizable"), tmp_path / "judge"
    subprocess.run([go, "build", "-buildvcs=false", "-o", program], cwd=source, check=True)
    return lambda history: subprocess.run(program, input=json.dumps(history), text=True).returncode


def request_for(kind, ref, expected, target, root, key):
    reference = {"type": "BRANCH", "name": "main"} if target == root else {"type": "DETACHED"}
    put = {
        "type": "PUT",
        "key": {"elements": [key]},
        "content": {"type": "NAMESPACE", "elements": [key]},
    }
    return {
        "read": ("GET", f"/{ref}", None),
        "create": ("POST", f"?name={ref}&type=BRANCH", reference | {"hash": target}),
        "assign": ("PUT", f"/{ref}@{expected}", reference | {"hash": target}),
        "delete": ("DELETE", f"/{ref}@{expected}", None),
        "commit": (
            "POST",
            f"/{ref}@{root}/history/commit",
            {"commitMeta": {"message": key}, "operations": [put]},
        ),
    }[kind]


def act(server, root, client):
    chance, history, seen = random.Random(client), [], dict.fromkeys(REFS, root)
    with requests.Session() as session:
        session.headers["Authorization"] = f"Bearer {server.token}"
        for step in range(STEPS):
            kind, ref = chance.choice(KINDS), chance.choice(REFS)
            target = chance.choice([root, *seen.values()])
            method, path, body = request_for(
                kind, ref, seen[ref], target, root, f"k{client}_{step}"
            )
            done = {"Kind": kind, "Ref": ref, "Expected": seen[ref], "Start": time.monotonic_ns()}
            reply = session.request(method, f"{server.url}/api/v2/trees{path}", json=body)
            done |= {"End": time.monotonic_ns(), "Status": reply.status_code}
            assert reply.status_code in (200, 404, 409), reply.text
            if reply.ok and kind != "delete":
                member = "targetBranch" if kind == "commit" else "reference"
                done["Hash"] = seen[ref] = reply.json()[member]["hash"]
            if reply.ok and kind == "commit":
                commit = session.get(f"{server.url}/weir/v1/commit?ref=@{done['Hash']}").json()
                done["Expected"] = commit["parents"][0]
            history.append(done)
    return history


def test_ref_operations_are_linearizable(server, judge):
    root = server.head()
    with ThreadPoolExecutor(CLIENTS) as pool:
        parts = pool.map(lambda client: act(server, root, client), range(CLIENTS))
        history = sorted((done for part in parts for done in part), key=lambda done: done["Start"])
    outcomes = Counter((done["Kind"], done["Status"]) for done in history)
    print(len(history), "operations:", sorted(outcomes.items()))
    assert all(outcomes[kind, 200] for kind in KINDS)
    assert judge(history) == 0

    # The judge can say no: an early read sees the last commit.
    read = next(done for done in history if (done["Kind"], done["Status"]) == ("read", 200))
    read["Hash"] = [
        done["Hash"] for done in history if done["Kind"] == "commit" and "Hash" in done
    ][-1]
    assert judge(history) == 3

"""Audits over HTTP, with their results by check id."""

import textwrap

import yaml


def put_contract(user, branch, contract, status=200):
    """Applies a file's text, or a map from each table to its contract or list of checks."""
    if not isinstance(contract, str):
        tables = {t: {"checks": c} if isinstance(c, list) else c for t, c in contract.items()}
        contract = yaml.safe_dump({"version": 1, "tables": tables}, sort_keys=False)
    body = {"branch": branch, "file": "contract.yaml", "yaml": textwrap.dedent(contract)}
    return user.request("PUT", "/weir/v1/contracts", status, json=body).json()


def run_job(user, branch, **options):
    body = {"action": "publish", "source": branch, "target": "main"} | options
    job = user.request("POST", "/weir/v1/jobs?wait_ms=20000", json=body).json()
    while job.get("state") in ("queued", "running"):
        job = user.request("GET", f"/weir/v1/jobs/{job['id']}?wait_ms=20000", 200).json()
    return job


def results_of(job):
    assert (job.get("result") or {}).get("audit"), job
    return {check["id"]: check for check in job["result"]["audit"]["checks"]}


def audit(user, branch, **options):
    return results_of(run_job(user, branch, dry_run=True, **options))


def publish(user, branch, **options):
    job = run_job(user, branch, **options)
    assert job.get("state") == "succeeded", job.get("error")
    return results_of(job)


def query(user, ref, sql):
    return user.request("POST", "/weir/v1/query", 200, json={"ref": ref, "sql": sql}).json()["rows"]


def summary(result):
    return result["outcome"], result["measured"]

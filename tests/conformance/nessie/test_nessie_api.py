"""Nessie's own tests of its REST API, version 2, from Maven Central."""

import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import tools
from harness.server import Server

pytestmark = pytest.mark.conformance


def run_kit(server, output):
    """Each case that ran, as its name and what went wrong, if anything; and Maven's output."""
    pom = Path(__file__).with_name("pom.xml")
    goals = ["compiler:testCompile", "surefire:test"]
    env = tools.java_env() | {"WEIR_URL": server.url, "WEIR_TOKEN": server.token}
    env["MAVEN_OPTS"] = env.get("MAVEN_OPTS", "") + " -XX:TieredStopAtLevel=1"
    command = ["mvn", "-B", "-q", "-f", pom, f"-Dweir.output={output}", *goals]
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=900)
    cases = [
        (case.get("name"), [e.get("message") for e in case if e.tag in ("failure", "error")])
        for report in output.glob("surefire-reports/TEST-*.xml")
        for case in ElementTree.parse(report).iter("testcase")
        if case.find("skipped") is None
    ]
    return cases, done


def test_all_of_nessies_v2_api_tests_pass(tmp_path):
    # The kit commits files that do not exist, and resets main after each case.
    with Server(tmp_path / "weir", "--unprotected") as server:
        cases, maven = run_kit(server, tmp_path / "kit")

    assert [case for case in cases if case[1]] == []
    assert maven.returncode == 0, maven.stdout[-8000:] + maven.stderr[-2000:]
    assert len(cases) == 159

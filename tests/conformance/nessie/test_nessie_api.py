"""Nessie's own tests of its REST API, version 2, from Maven Central."""

from pathlib import Path

import pytest
from harness.maven import run_kit
from harness.server import Server

pytestmark = pytest.mark.conformance
POM = Path(__file__).with_name("pom.xml")


def test_all_of_nessies_v2_api_tests_pass(tmp_path):
    # The kit commits files that do not exist, and resets main after each case.
    with Server(tmp_path / "weir", "--unprotected") as server:
        cases, maven = run_kit(
            POM, ["compiler:testCompile", "surefire:test"], server, tmp_path / "kit"
        )

    assert [case for case in cases if case[1]] == []
    assert maven.returncode == 0, maven.stdout[-8000:] + maven.stderr[-2000:]
    assert len(cases) == 159

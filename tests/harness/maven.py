"""Runs a Java test kit against a server."""

import subprocess
from xml.etree import ElementTree

from harness import tools


def run_kit(pom, goals, server, output):
    """Each case that ran, as its name and what went wrong, if anything; and Maven's output."""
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

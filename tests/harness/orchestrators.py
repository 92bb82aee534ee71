"""Airflow and Dagster, each in an environment of its own."""

import subprocess

from harness import ROOT, tools

EXAMPLES = ROOT / "docs/examples"


def with_weir(name, requirement):
    """The environment's bin/, with the package installed afresh from the checkout."""
    pins = (requirement, "pyiceberg[pyarrow]==0.12.0", "cryptography==51.0.1")
    programs = tools.python_env(name, *pins) / "bin"
    install = ["install", "--quiet", "--no-deps", "--force-reinstall", ROOT / "clients/python"]
    subprocess.run([programs / "pip", *install], check=True)
    return programs

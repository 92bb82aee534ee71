"""Airflow and Dagster, each in an environment of its own."""

from harness import ROOT, tools

EXAMPLES = ROOT / "docs/examples"


def with_weir(name, requirement):
    """The environment's bin/, with the package installed afresh from the checkout."""
    pins = (requirement, "pyiceberg[pyarrow]==0.12.0", "cryptography==51.0.1")
    env = tools.python_env(name, *pins)
    tools.pip_install(env, "--no-deps", "--force-reinstall", ROOT / "clients/python")
    return env / "bin"

import pytest
from harness.server import Server


@pytest.fixture
def server(tmp_path):
    """A fresh server whose policy protects main."""
    with Server(tmp_path / "weir") as running:
        yield running


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory):
    """One server for all the tests of a file."""
    with Server(tmp_path_factory.mktemp("shared") / "weir") as running:
        yield running

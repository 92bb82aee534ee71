"""The connection type `weir`."""

from typing import Any

from airflow.sdk import BaseHook

from weir.client import Client
from weir.releases import Release


def client_of(connection: Any) -> Client:
    url = connection.host or "127.0.0.1"
    if "://" not in url:
        url = f"{connection.schema or 'http'}://{url}:{connection.port or 19120}"
    return Client(url, connection.password, ca_file=connection.extra_dejson.get("ca_file"))


class WeirHook(BaseHook):
    """Its host is the server's address, its password a token. Extras may hold `ca_file`."""

    conn_name_attr = "weir_conn_id"
    default_conn_name = "weir_default"
    conn_type = "weir"
    hook_name = "Weir"

    def __init__(self, weir_conn_id: str = default_conn_name) -> None:
        super().__init__()
        self.weir_conn_id = weir_conn_id

    @classmethod
    def get_ui_field_behaviour(cls) -> dict[str, Any]:
        return {
            "hidden_fields": ["login", "schema", "port"],
            "relabeling": {"host": "URL", "password": "Token"},
            "placeholders": {"host": "https://weir.example.com:19120"},
        }

    def get_conn(self) -> Client:
        return client_of(self.get_connection(self.weir_conn_id))

    def step(self, branch: str, name: str) -> Release:
        """Writes one task's part of a release. A retry of the task starts that part afresh."""
        return Release(self.get_conn(), branch).step(name)

    def test_connection(self) -> tuple[bool, str]:
        try:
            server = self.get_conn().request("GET", "/weir/v1/server")
        except Exception as error:
            return False, str(error)
        return True, f"Weir {server['version']}, as {server['user']} ({server['role']})"

"""Tells Airflow about the connection type, without importing Airflow."""

from typing import Any


def get_provider_info() -> dict[str, Any]:
    hook = {"hook-class-name": "weir.airflow.hook.WeirHook", "connection-type": "weir"}
    return {
        "package-name": "weir-catalog",
        "name": "Weir",
        "description": "Write, audit and publish Apache Iceberg tables.",
        "connection-types": [hook],
    }

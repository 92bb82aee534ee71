"""The writing half of the Airflow and Dagster examples: a day's customers and orders."""

import os
from pathlib import Path

import pyarrow as pa
from pyiceberg.catalog import Catalog

CONTRACT = str(Path(__file__).with_name("orders.yaml"))


def _append(catalog: Catalog, name: str, rows: pa.Table) -> None:
    catalog.create_namespace_if_not_exists("shop")
    catalog.create_table_if_not_exists(name, rows.schema).append(rows)


def load_customers(catalog: Catalog, day: int) -> None:
    """With SHOP_FEED=late, the day's new customer is missing."""
    ids = [] if os.environ.get("SHOP_FEED") == "late" else [day]
    _append(catalog, "shop.customer", pa.table({"id": [*ids, -day]}))


def load_orders(catalog: Catalog, day: int) -> None:
    _append(catalog, "shop.orders", pa.table({"id": [day], "customer_id": [day], "revenue": [40]}))

"""load_orders.py BRANCH [--repaired]: an ordinary PyIceberg job that writes two tables."""

import os
import sys
import warnings

import pyarrow as pa
from pyiceberg.catalog.rest import RestCatalog

warnings.filterwarnings("ignore", "Delete operation did not match any records")

uri, token = os.environ["WEIR_URL"] + "/iceberg", os.environ["WEIR_TOKEN"]
catalog = RestCatalog("weir", uri=uri, token=token, warehouse=sys.argv[1])
tables = {
    "shop.customer": pa.table({"id": [1, 2, 3] if "--repaired" in sys.argv else [1, 2]}),
    "shop.orders": pa.table({"id": [7, 8, 9], "customer_id": [1, 2, 3], "revenue": [40, 25, 90]}),
}

catalog.create_namespace_if_not_exists("shop")
for name, rows in tables.items():
    catalog.create_table_if_not_exists(name, rows.schema).overwrite(rows)

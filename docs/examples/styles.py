"""What the pages on the styles of write-audit-publish share. Run it to create their table."""

import os

import pyarrow as pa
from pyiceberg.catalog.rest import RestCatalog


def connect(ref: str) -> RestCatalog:
    uri = os.environ["WEIR_URL"] + "/iceberg"
    return RestCatalog("weir", uri=uri, token=os.environ["WEIR_TOKEN"], warehouse=ref)


def prices(*values: int) -> pa.Table:
    return pa.table({"price": values})


if __name__ == "__main__":
    catalog = connect("setup")
    catalog.create_namespace("shop")
    catalog.create_table("shop.items", prices(10).schema).append(prices(10))

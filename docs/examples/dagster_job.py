"""A daily release of a dimension and a fact table, in Dagster."""

from collections.abc import Iterator
from typing import Any

import dagster as dg
import shop_job
from weir import Release
from weir.dagster import WeirResource, asset_key

TABLES = ["shop.customer", "shop.orders"]
catalog = WeirResource(url=dg.EnvVar("WEIR_URL"), token=dg.EnvVar("WEIR_TOKEN"))


@dg.multi_asset(
    specs=[dg.AssetSpec(asset_key(table)) for table in TABLES],
    check_specs=catalog.check_specs(TABLES),
    partitions_def=dg.DailyPartitionsDefinition(start_date="2026-03-01"),
)
def shop(context: dg.AssetExecutionContext, weir: WeirResource) -> Iterator[Any]:
    day = context.partition_key

    def write(release: Release) -> None:
        shop_job.load_customers(release.catalog(), int(day.replace("-", "")))
        shop_job.load_orders(release.catalog(), int(day.replace("-", "")))

    yield from weir.release(context, f"shop/{day}", write, contract=shop_job.CONTRACT)


defs = dg.Definitions(
    assets=[shop], jobs=[dg.define_asset_job("release_shop", [shop])], resources={"weir": catalog}
)

"""A daily release of a dimension and a fact table, in Airflow 3."""

from datetime import datetime

import shop_job
from airflow.sdk import DAG, task
from weir.airflow import (
    WeirApprovalSensor,
    WeirAuditOperator,
    WeirBranchOperator,
    WeirHook,
    WeirPublishOperator,
)

BRANCH = "shop/{{ ds }}"


@task
def load_customers(branch: str, day: str) -> None:
    with WeirHook().step(branch, "customers") as step:
        shop_job.load_customers(step.catalog(), int(day))


@task
def load_orders(branch: str, day: str) -> None:
    with WeirHook().step(branch, "orders") as step:
        shop_job.load_orders(step.catalog(), int(day))


with DAG("shop", schedule="@daily", start_date=datetime(2026, 3, 1), default_args={"retries": 2}):
    tables = ["shop.customer", "shop.orders"]
    (
        WeirBranchOperator(task_id="branch", branch=BRANCH, expect=tables)
        >> load_customers(BRANCH, "{{ ds_nodash }}")
        >> load_orders(BRANCH, "{{ ds_nodash }}")
        >> WeirAuditOperator(task_id="audit", branch=BRANCH, contract=shop_job.CONTRACT)
        >> WeirApprovalSensor(task_id="approval", branch=BRANCH, poll_seconds=5)
        >> WeirPublishOperator(task_id="publish", branch=BRANCH, message="Shop of {{ ds }}")
    )

"""Weir for Airflow 3. Install with the extra `airflow`."""

from weir.airflow.approval import WeirApprovalSensor, WeirApprovalTrigger
from weir.airflow.hook import WeirHook
from weir.airflow.operators import WeirAuditOperator, WeirBranchOperator, WeirPublishOperator

__all__ = [
    "WeirApprovalSensor",
    "WeirApprovalTrigger",
    "WeirAuditOperator",
    "WeirBranchOperator",
    "WeirHook",
    "WeirPublishOperator",
]

"""Operators to branch, audit and publish."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from airflow.sdk import BaseOperator
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException

from weir.airflow.hook import WeirHook
from weir.client import Client
from weir.errors import AuditFailed, Conflict, InvalidInput, NotAllowed
from weir.releases import Release


@contextmanager
def final_refusals() -> Iterator[None]:
    """Trying a task again does not mend these, so they use up no retries."""
    try:
        yield
    except (AuditFailed, Conflict, InvalidInput, NotAllowed) as refusal:
        raise AirflowFailException(str(refusal)) from refusal


class WeirOperator(BaseOperator):
    template_fields: Sequence[str] = ("branch", "into")

    def __init__(
        self,
        *,
        branch: str,
        into: str = "main",
        weir_conn_id: str = WeirHook.default_conn_name,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.branch, self.into, self.weir_conn_id = branch, into, weir_conn_id

    def connect(self) -> Client:
        return WeirHook(self.weir_conn_id).get_conn()


class WeirBranchOperator(WeirOperator):
    """Starts the release from the target's head. If it has been published, the rest is skipped."""

    template_fields = (*WeirOperator.template_fields, "expect", "window")

    def __init__(
        self, *, expect: Sequence[str] = (), window: str | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.expect, self.window = expect, window

    def execute(self, context: Any) -> str:
        with final_refusals():
            release = Release(self.connect(), self.branch, self.into, self.expect, self.window)
            if release.begin().done:
                raise AirflowSkipException(f"{self.branch}: {release.report!r}")
        return self.branch


class WeirAuditOperator(WeirOperator):
    """Applies `contract`, if given, and fails with the report if a check blocks."""

    template_fields = (*WeirOperator.template_fields, "contract")

    def __init__(self, *, contract: str | None = None, scan: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.contract, self.scan = contract, scan

    def execute(self, context: Any) -> str | None:
        client = self.connect()
        with final_refusals():
            if self.contract:
                client.apply_contract(self.contract, self.branch)
            report = client.audit(self.branch, self.into, scan=self.scan)
        self.log.info("%s", report)
        return report.candidate


class WeirPublishOperator(WeirOperator):
    """Returns the commit. A retry after it has landed returns the same one."""

    template_fields = (*WeirOperator.template_fields, "message")

    def __init__(
        self, *, message: str | None = None, allow_empty: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.message, self.allow_empty = message, allow_empty

    def execute(self, context: Any) -> str | None:
        with final_refusals():
            report = self.connect().publish(
                self.branch, self.into, message=self.message, allow_empty=self.allow_empty
            )
        self.log.info("%s", report)
        return report.commit

"""Write, audit and publish Apache Iceberg tables through a Weir catalog."""

from collections.abc import Sequence
from os import PathLike

from weir.client import Client, Ref
from weir.errors import (
    ApprovalNeeded,
    AuditFailed,
    Conflict,
    InvalidInput,
    NotAllowed,
    Unreachable,
    WeirError,
)
from weir.releases import Release
from weir.report import Check, Report
from weir.reviews import Review

__all__ = [
    "ApprovalNeeded",
    "AuditFailed",
    "Check",
    "Client",
    "Conflict",
    "InvalidInput",
    "NotAllowed",
    "Ref",
    "Release",
    "Report",
    "Review",
    "Unreachable",
    "WeirError",
    "release",
]


def release(
    name: str,
    *,
    into: str = "main",
    expect: Sequence[str] = (),
    window: str | None = None,
    contract: str | PathLike[str] | None = None,
    message: str | None = None,
    allow_empty: bool = False,
    client: Client | None = None,
) -> Release:
    """A context manager that makes the branch `name`, and publishes it on a clean exit.

    `expect` lists tables that the release must change. `contract` is a file to apply before the
    audit. Without `client`, the settings come from the environment or the profile file.
    """
    return Release(
        client or Client(),
        name,
        into=into,
        expect=expect,
        window=window,
        contract=contract,
        message=message,
        allow_empty=allow_empty,
    )

"""One exception for each exit status of the command line."""

from collections.abc import Mapping
from typing import Any

from weir.report import Report


class WeirError(Exception):
    """`code` is the server's word for it. `report` explains a refused release."""

    def __init__(
        self,
        message: str,
        code: str = "internal",
        hint: str | None = None,
        report: Report | None = None,
    ) -> None:
        super().__init__(message, code, hint, report)
        self.message, self.code, self.hint, self.report = message, code, hint, report

    def __str__(self) -> str:
        parts = [self.message, self.hint and f"hint: {self.hint}"]
        if self.report and self.report.blocking:
            parts.append(str(self.report))
        return "\n".join(part for part in parts if part)


class InvalidInput(WeirError):
    """The request is malformed, or names something that does not exist."""


class AuditFailed(WeirError):
    """A check blocks the release. Nothing changed."""


class Conflict(WeirError):
    """The change cannot be merged, or a ref has moved or exists."""


class ApprovalNeeded(WeirError):
    """The release passed its audit, and its review is open."""


class NotAllowed(WeirError):
    """The token, the role or the policy does not allow it."""


class Unreachable(WeirError):
    """The server gave no answer."""


_CODES: dict[type[WeirError], str] = {
    InvalidInput: "invalid unsupported limit not_found no_ref no_namespace no_table no_view "
    "no_file",
    AuditFailed: "audit_failed",
    Conflict: "conflict exists ref_exists not_empty",
    ApprovalNeeded: "approval_needed",
    NotAllowed: "forbidden unauthenticated",
}


def error_from(error: Mapping[str, Any], report: Report | None = None) -> WeirError:
    kind = next((k for k, codes in _CODES.items() if error["code"] in codes.split()), WeirError)
    return kind(error["message"], error["code"], error.get("hint"), report)

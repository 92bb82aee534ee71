"""Reviews of work branches."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from weir.client import Client
from weir.errors import AuditFailed, Conflict
from weir.report import Report


@dataclass(frozen=True)
class Review:
    """A review as it was when it was read. Each call returns it as it is afterwards."""

    client: Client
    json: Mapping[str, Any]

    @classmethod
    def open(
        cls,
        client: Client,
        branch: str,
        into: str = "main",
        *,
        message: str | None = None,
        auto_publish: bool = False,
    ) -> "Review":
        body = {"branch": branch, "target": into, "message": message, "auto_publish": auto_publish}
        return cls(client, client.request("POST", "/weir/v1/review/open", body))

    @classmethod
    def of(cls, client: Client, branch: str) -> "Review":
        return cls(client, client.request("GET", "/weir/v1/review", branch=branch))

    @classmethod
    def all_open(cls, client: Client) -> list["Review"]:
        reviews = client.request("GET", "/weir/v1/reviews")["reviews"]
        return [cls.of(client, review["branch"]) for review in reviews]

    @property
    def branch(self) -> str:
        return str(self.json["branch"])

    @property
    def state(self) -> str:
        """`open`, `published` or `closed`."""
        return str(self.json["state"])

    @property
    def rejections(self) -> list[str]:
        """Those that stand, each with its reviewer and reason."""
        standing = (e for e in self.json["entries"] if e["kind"] == "rejection" and not e["void"])
        return [f"{entry['user']}: {entry['text']}" for entry in standing]

    def _require_open(self) -> None:
        if self.state != "open":
            raise Conflict(f"the review of '{self.branch}' is {self.state}", "conflict")

    def report(self) -> Report:
        """The audit of the head that was read, and who must still approve."""
        self._require_open()
        source, target = f"{self.branch}@{self.json['source']}", self.json["target"]
        try:
            return self.client.run_job("publish", source, target, dry_run=True, quiet=True)
        except AuditFailed as refusal:
            if refusal.report is None:
                raise
            return refusal.report

    def _post(self, verb: str, **body: object) -> "Review":
        path = f"/weir/v1/review/{verb}"
        return Review(
            self.client, self.client.request("POST", path, {"branch": self.branch} | body)
        )

    def approve(self, remark: str | None = None) -> "Review":
        """Signs the change that was read. A Conflict if the branch has been written since."""
        from weir.signing import sign_approval

        self._require_open()
        user = self.client.request("GET", "/weir/v1/server")["user"]
        about = {"review": self.json["id"], "digest": self.json["digest"]}
        key, catalog_id = self.client.settings.key, self.json["catalog_id"]
        signature = sign_approval(key, catalog_id, about | {"user": user})
        return self._post("approve", text=remark, signature=signature, **about)

    def reject(self, reason: str) -> "Review":
        return self._post("reject", text=reason)

    def comment(self, text: str) -> "Review":
        return self._post("comment", text=text)

    def close(self, *, overrule: bool = False) -> "Review":
        """Its rejections go on blocking the work, unless an owner overrules them."""
        return self._post("close", overrule=overrule)

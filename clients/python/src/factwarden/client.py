"""One method for each thing that a pipeline or an application asks. Replies are as in the OpenAPI description."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from .errors import FactwardenError, Unavailable
from .replies import Change, Finding
from .transport import Transport

Json = dict[str, Any]


@dataclass(frozen=True)
class Decision:
    id: str
    document_id: str
    verdict: str
    state: str | None
    findings: list[Finding]
    raw: Json = field(repr=False)

    @property
    def allowed(self) -> bool:
        """Whether the document may be published. In shadow mode that is so whatever the verdict."""
        return self.state in ("live", "checked") if self.state else self.verdict == "allow"

    @property
    def notices(self) -> list[Finding]:
        """What is reported without stopping the document."""
        return [Finding(notice) for notice in self.raw.get("notices", [])]

    @property
    def changes(self) -> list[Change]:
        """For an update: each fact that it adds, changes or removes."""
        return [Change(change) for change in self.raw.get("changes", [])]

    def __bool__(self) -> bool:
        """So that `if client.verify(...)` cannot let everything through."""
        return self.allowed


def _decision(reply: Json) -> Decision:
    findings = [Finding(finding) for finding in reply["findings"]]
    return Decision(reply["id"], reply["document_id"], reply["verdict"], reply["state"], findings, reply)


def _judged(reply: Json) -> Decision:
    for finding in reply["findings"]:
        if finding["check"] == "error":
            raise Unavailable(f"{reply['document_id']} could not be checked: {finding['rule']}", status=200)
    return _decision(reply)


def _origin(source: str | None, batch: str | None, access: str | Sequence[str]) -> Json:
    return {
        "source": source,
        "batch": batch,
        "access": (access if isinstance(access, str) else ",".join(access)) or None,
    }


def _asker(user: str | None, roles: Sequence[str], purpose: str | None) -> Json:
    return {"user": user, "roles": [roles] if isinstance(roles, str) else list(roles), "purpose": purpose}


class Client:
    """`url` and `key` default to FACTWARDEN_URL and FACTWARDEN_KEY. It may be shared between threads."""

    def __init__(
        self, url: str | None = None, key: str | None = None, *, timeout: float = 300, retries: int = 6
    ) -> None:
        self._transport = Transport(url, key, timeout, retries)

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.http.close()

    def get(self, path: str, **query: object) -> Any:
        """Any route."""
        return self._transport.call("GET", path, query)

    def post(self, path: str, body: object = None, **query: object) -> Any:
        """Any route."""
        return self._transport.call("POST", path, query, body)

    def verify(
        self,
        id: str,
        text: str,
        *,
        title: str | None = None,
        format: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        source: str | None = None,
        batch: str | None = None,
        access: str | Sequence[str] = (),
        golden: bool = False,
        dry_run: bool = False,
    ) -> Decision:
        """Judges a document, and publishes nothing."""
        document = {"id": id, "text": text, "title": title, "format": format, "metadata": metadata}
        return _judged(
            self.post("/v1/verify", document, golden=golden, dry_run=dry_run, **_origin(source, batch, access))
        )

    def ingest(
        self,
        id: str,
        text: str,
        *,
        title: str | None = None,
        format: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        chunks: Sequence[Mapping[str, Any]] | None = None,
        source: str | None = None,
        batch: str | None = None,
        access: str | Sequence[str] = (),
        dry_run: bool = False,
    ) -> Decision:
        """Judges a document, and publishes it if it is allowed. Each of `chunks` has `text`, and perhaps `vector`."""
        document = {"id": id, "text": text, "title": title, "format": format, "metadata": metadata, "chunks": chunks}
        return _judged(self.post("/v1/documents", document, dry_run=dry_run, **_origin(source, batch, access)))

    def import_documents(
        self,
        documents: Iterable[Mapping[str, Any]],
        *,
        source: str | None = None,
        batch: str | None = None,
        access: str | Sequence[str] = (),
    ) -> list[Decision]:
        """Trusts documents, unchecked. If one is refused, that is raised; the others are imported all the same."""
        replies = self.post("/v1/import", list(documents), **_origin(source, batch, access))
        for number, reply in enumerate(replies, 1):
            if problem := reply.get("error"):
                raise FactwardenError(f"document {number}: {problem['detail']}", problem["code"], problem["status"])
        return [_decision(reply["decision"]) for reply in replies]

    def mirror(
        self,
        documents: Iterable[Mapping[str, Any]],
        *,
        source: str | None = None,
        access: str | Sequence[str] = (),
        force: bool = False,
        dry_run: bool = False,
    ) -> list[Decision]:
        """Makes these the source's only documents, and gives a decision for each that changed or is not live.

        If one is refused, that is raised; its last good version stays, and the others are mirrored all the same.
        """
        origin = _origin(source, None, access)
        reply = self.post("/v1/mirror", {"documents": list(documents)}, force=force, dry_run=dry_run, **origin)
        for failure in reply["failures"]:
            problem = failure["error"]
            raise FactwardenError(f"{failure['document_id']}: {problem['detail']}", problem["code"], problem["status"])
        return [_judged(decision) for decision in reply["decisions"]]

    def documents(self, source: str | None = None) -> list[Json]:
        """The live version of each document."""
        return list(self.get("/v1/documents", source=source))

    def document(self, id: str) -> Json:
        """Its live `text`, and its `versions`, newest first."""
        return dict(self.get("/v1/documents/show", document=id))

    def last_good(self, id: str) -> Json | None:
        """The `text` and `metadata` to keep serving while an update is held; None if no version was ever good."""
        try:
            return dict(self.get("/v1/documents/last-good", document=id))
        except FactwardenError as error:
            if error.code == "not_found" and "no good version" in str(error):
                return None
            raise

    def decision(self, id: str) -> Decision:
        return _decision(self.get(f"/v1/decisions/{quote(id, safe='')}"))

    def approve(self, decision: str, reason: str) -> list[Decision]:
        return self._ruling(f"/v1/decisions/{quote(decision, safe='')}/approve", reason=reason)

    def approve_batch(self, batch: str, reason: str) -> list[Decision]:
        return self._ruling("/v1/review/approve", batch=batch, reason=reason)

    def reject(self, decision: str, reason: str) -> list[Decision]:
        return self._ruling(f"/v1/decisions/{quote(decision, safe='')}/reject", reason=reason)

    def rollback(self, document: str, reason: str) -> list[Decision]:
        return self._ruling("/v1/rollback", document=document, reason=reason)

    def delete(self, document: str, reason: str) -> list[Decision]:
        return self._ruling("/v1/delete", document=document, reason=reason)

    def conflicts(self, *, all: bool = False) -> list[Json]:
        """The open conflicts, grouped by fact. With `all`, also the resolved, dismissed and closed ones."""
        return list(self.get("/v1/conflicts", all=all))

    def resolve_conflict(self, id: str, keep: str, reason: str) -> Json:
        """Says that the document `keep` is right."""
        return dict(self.post(f"/v1/conflicts/{quote(id, safe='')}/resolve", {"keep": keep, "reason": reason}))

    def dismiss_conflict(self, id: str, reason: str) -> Json:
        return dict(self.post(f"/v1/conflicts/{quote(id, safe='')}/dismiss", {"reason": reason}))

    def undo_conflict_ruling(self, id: str, reason: str) -> Json:
        return dict(self.post(f"/v1/conflicts/{quote(id, safe='')}/undo", {"reason": reason}))

    def _ruling(self, path: str, **body: str) -> list[Decision]:
        return [_decision(reply) for reply in self.post(path, body)]

    def sync(self) -> Json:
        """Reads the adopted collection now."""
        return dict(self.post("/v1/collection/sync"))

    def search(self, question: str, limit: int = 5) -> list[Json]:
        return list(self.get("/v1/search", question=question, limit=limit))

    def retrieve(
        self,
        question: str,
        *,
        user: str | None = None,
        roles: Sequence[str] = (),
        purpose: str | None = None,
        limit: int = 5,
    ) -> Json:
        """The `passages` that this user may read, with their provenance, and the `receipt`."""
        return dict(self.post("/v1/retrieve", {"question": question, "limit": limit, **_asker(user, roles, purpose)}))

    def context(
        self,
        question: str,
        *,
        user: str | None = None,
        roles: Sequence[str] = (),
        purpose: str | None = None,
        limit: int = 5,
    ) -> Json:
        """The same, with `messages` for a chat model."""
        return dict(self.post("/v1/context", {"question": question, "limit": limit, **_asker(user, roles, purpose)}))

    def answer(
        self, question: str, *, user: str | None = None, roles: Sequence[str] = (), purpose: str | None = None
    ) -> Json:
        """The `route` and, if that is "answer", the `answer` and its `citations`."""
        return dict(self.post("/v1/answer", {"question": question, **_asker(user, roles, purpose)}))

    def check_action(
        self,
        proposal: Mapping[str, Any],
        *,
        receipts: Sequence[str] = (),
        request: str | None = None,
        max_effect: str | None = None,
        action: str | None = None,
        user: str | None = None,
        roles: Sequence[str] = (),
        purpose: str | None = None,
    ) -> Json:
        """Carry the proposal out only if `route` is "allow". After a review, ask again with the reply's `action`."""
        known = {"receipts": list(receipts), "request": request, "max_effect": max_effect, "action": action}
        return dict(self.post("/v1/actions/check", {"proposal": proposal, **known, **_asker(user, roles, purpose)}))

    def report_effect(self, action: str, observed: Mapping[str, Any]) -> Json:
        """What was read back, in the shape of the arguments. The `state` is "confirmed" or "incident"."""
        return dict(self.post(f"/v1/actions/{quote(action, safe='')}/effect", {"observed": observed}))

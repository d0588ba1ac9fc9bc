"""What the adapters share: a held update is swapped for its last good version, never just dropped.

Frameworks delete what an ingest run did not bring, so dropping it would take the good version with it.
"""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from .client import Client, Decision, Json
from .errors import FactwardenError

T = TypeVar("T")
# The length and metadata of each page, for a document that came as several.
PARTS = "factwarden_parts"
SEPARATOR = "\n\n"

log = logging.getLogger("factwarden")


@dataclass(frozen=True)
class Held:
    """A document that was kept out. `decision` is None if it could not be read, as when it is empty."""

    document_id: str
    reason: str
    decision: Decision | None


@dataclass(frozen=True)
class Part:
    document_id: str
    text: str
    metadata: Json


def _parts(good: Json) -> list[Part]:
    text, metadata = good["text"], good["metadata"] if isinstance(good["metadata"], dict) else {}
    parts, start = [], 0
    for part in metadata.get(PARTS, [{"length": len(text), "metadata": metadata}]):
        parts.append(Part(good["document_id"], text[start : start + part["length"]], dict(part["metadata"])))
        start += part["length"] + len(SEPARATOR)
    return parts


@dataclass(frozen=True)
class Screen(Generic[T]):
    client: Client
    read: Callable[[T], Part]
    make: Callable[[Part], T]
    source: str | None
    golden: bool
    access_key: str | None
    # Whether a document may come back as several, each an adopted chunk.
    by_chunk: bool = False

    def run(self, documents: Iterable[T]) -> tuple[list[T], list[Held]]:
        """Nothing is returned unless everything was checked."""
        groups: dict[str, list[tuple[T, Part]]] = {}
        for document in documents:
            part = self.read(document)
            groups.setdefault(part.document_id, []).append((document, part))
        passed: list[T] = []
        held: list[Held] = []
        for document_id, group in groups.items():
            if (stopped := self._check(document_id, [part for _, part in group])) is None:
                passed.extend(document for document, _ in group)
                continue
            log.warning("%r is kept out: %r", document_id, stopped.reason)
            held.append(stopped)
            if good := self.client.last_good(document_id):
                chunks = [Part(document_id, it["text"], it["metadata"] or {}) for it in good["chunks"] if self.by_chunk]
                passed.extend(map(self.make, chunks or _parts(good)))
            elif stopped.decision is None and any(letter.isalnum() for _, part in group for letter in part.text):
                # Nobody would review it, and the framework would delete the copy that it has.
                raise FactwardenError(f"{document_id!r} cannot be checked: {stopped.reason}", "invalid_document", 422)
        return passed, held

    def _check(self, document_id: str, parts: list[Part]) -> Held | None:
        metadata: dict[str, Any] = parts[0].metadata
        if len(parts) > 1 or PARTS in metadata:
            metadata = {PARTS: [{"length": len(part.text), "metadata": part.metadata} for part in parts]}
        try:
            decision = self.client.verify(
                document_id,
                SEPARATOR.join(part.text for part in parts).replace("\0", " "),
                format="markdown" if document_id.lower().endswith(".md") else "text",
                metadata=metadata,
                source=self.source,
                access=(self.access_key and parts[0].metadata.get(self.access_key)) or (),
                golden=self.golden,
            )
        except FactwardenError as error:
            if error.code in ("invalid_document", "too_large"):
                return Held(document_id, str(error), None)
            raise type(error)(f"{document_id[:200]!r}: {error}", error.code, error.status) from error
        reasons = "; ".join(finding["rule"] for finding in decision.findings)
        return None if decision.allowed else Held(document_id, reasons or f"it is {decision.state}", decision)

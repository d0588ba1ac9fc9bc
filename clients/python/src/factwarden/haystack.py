"""For Haystack: a component to put before the splitter."""

from typing import Any

from haystack import Document, component, default_from_dict, default_to_dict
from haystack.utils import Secret

from .client import Client
from .screening import Held, Part, Screen

KEY = Secret.from_env_var("FACTWARDEN_KEY")


def _read(document: Document) -> Part:
    name = document.meta.get("file_path") or document.meta.get("url") or document.id
    return Part(str(name), document.content or "", document.meta)


def _make(part: Part) -> Document:
    return Document(content=part.text, meta=part.metadata)


@component
class FactwardenFilter:
    """A document is known by `meta["file_path"]` or `meta["url"]`, since its own id changes with each edit."""

    def __init__(
        self,
        url: str | None = None,
        key: Secret = KEY,
        *,
        source: str | None = None,
        golden: bool = True,
        access_key: str | None = None,
        retries: int = 6,
    ) -> None:
        self.url, self.key, self.source, self.golden, self.retries = url, key, source, golden, retries
        self.access_key = access_key

    @component.output_types(documents=list[Document], held=list[Held])
    def run(self, documents: list[Document]) -> dict[str, Any]:
        with Client(self.url, self.key.resolve_value(), retries=self.retries) as client:
            passed, held = Screen(client, _read, _make, self.source, self.golden, self.access_key).run(documents)
        return {"documents": passed, "held": held}

    def to_dict(self) -> dict[str, Any]:
        settings = {"url": self.url, "source": self.source, "golden": self.golden, "retries": self.retries}
        return default_to_dict(self, key=self.key.to_dict(), access_key=self.access_key, **settings)

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "FactwardenFilter":
        return default_from_dict(cls, data)

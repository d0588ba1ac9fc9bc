"""For LangChain: put it before the splitter."""

import hashlib
from collections.abc import Sequence
from typing import Any

from langchain_core.documents import BaseDocumentTransformer, Document

from .client import Client
from .screening import Held, Part, Screen


class FactwardenFilter(BaseDocumentTransformer):
    """Documents that share `metadata[id_key]`, such as a PDF's pages, are judged as one. `held` is of the last run."""

    def __init__(
        self,
        client: Client | None = None,
        *,
        source: str | None = None,
        golden: bool = True,
        access_key: str | None = None,
        id_key: str = "source",
    ) -> None:
        def read(document: Document) -> Part:
            name = (
                document.metadata.get(id_key)
                or document.id
                or hashlib.sha256(document.page_content.encode()).hexdigest()
            )
            return Part(str(name), document.page_content, document.metadata)

        def make(part: Part) -> Document:
            return Document(part.text, metadata={**part.metadata, id_key: part.metadata.get(id_key, part.document_id)})

        self._screen = Screen(client or Client(), read, make, source, golden, access_key, by_chunk=True)
        self.held: list[Held] = []

    def transform_documents(self, documents: Sequence[Document], **kwargs: Any) -> list[Document]:
        passed, self.held = self._screen.run(documents)
        return passed

"""For LlamaIndex. It is no transformation, because a pipeline deletes a document's old version before those run."""

from collections.abc import Iterable

from llama_index.core import Document

from .client import Client
from .screening import Held, Part, Screen


def _read(document: Document) -> Part:
    return Part(document.id_, document.text, document.metadata)


class FactwardenFilter:
    """Use it as `pipeline.run(documents=gate(documents))`. `held` is of the last run."""

    def __init__(
        self,
        client: Client | None = None,
        *,
        source: str | None = None,
        golden: bool = True,
        access_key: str | None = None,
    ) -> None:
        self._client, self._source, self._golden = client or Client(), source, golden
        self._access_key = access_key
        self.held: list[Held] = []

    def __call__(self, documents: Iterable[Document]) -> list[Document]:
        documents = list(documents)
        by_id = {document.id_: document for document in documents}

        def make(part: Part) -> Document:
            # Which metadata the models are shown is the reader's choice, and stays.
            update = by_id[part.document_id]
            return Document(
                id_=part.document_id,
                text=part.text,
                metadata=part.metadata,
                excluded_embed_metadata_keys=update.excluded_embed_metadata_keys,
                excluded_llm_metadata_keys=update.excluded_llm_metadata_keys,
            )

        passed, self.held = Screen(self._client, _read, make, self._source, self._golden, self._access_key).run(
            documents
        )
        return passed

"""Each framework's own ingest job, with its harshest clean-up, and its own way of reading back."""

import hashlib
import uuid

import haystack
from haystack.components.preprocessors import DocumentSplitter
from haystack.utils import Secret
from haystack_integrations.document_stores.qdrant import QdrantDocumentStore
from langchain_core.documents import Document as LangChainDocument
from langchain_core.embeddings import Embeddings
from langchain_core.indexing import InMemoryRecordManager, index
from langchain_qdrant import QdrantVectorStore as LangChainStore
from langchain_text_splitters import RecursiveCharacterTextSplitter
from llama_index.core import Document as LlamaDocument
from llama_index.core import MockEmbedding
from llama_index.core.ingestion import DocstoreStrategy, IngestionPipeline
from llama_index.core.node_parser import SentenceSplitter
from llama_index.core.storage.docstore import SimpleDocumentStore
from llama_index.core.vector_stores import VectorStoreQuery
from llama_index.vector_stores.qdrant import QdrantVectorStore as LlamaStore
from qdrant_client import QdrantClient, models

import factwarden.haystack
import factwarden.langchain
import factwarden.llamaindex

SIZE = 16


def vector(text):
    return [byte / 255 + 0.01 for byte in hashlib.sha256(text.encode()).digest()[:SIZE]]


class Stack:
    # What `adopt` needs to be told about it.
    flags = ()

    def __init__(self, qdrant):
        """`qdrant` holds the arguments of a QdrantClient."""
        self.name = f"test-{uuid.uuid4().hex}"
        self.qdrant = QdrantClient(**qdrant)
        self.open(qdrant)

    def text_of(self, document):
        return " ".join(sorted(text for name, text in self.read() if name == document))

    def points(self):
        return [point.model_dump() for point in self.qdrant.scroll(self.name, limit=1000, with_vectors=True)[0]]


class LangChain(Stack):
    class Embedder(Embeddings):
        def embed_documents(self, texts):
            return [vector(text) for text in texts]

        def embed_query(self, text):
            return vector(text)

    def open(self, qdrant):
        self.qdrant.create_collection(self.name, models.VectorParams(size=SIZE, distance=models.Distance.COSINE))
        self.store = LangChainStore(self.qdrant, self.name, self.Embedder())
        self.records = InMemoryRecordManager(self.name)

    def write(self, texts, server=None):
        documents = [LangChainDocument(text, metadata={"source": name}) for name, text in texts.items()]
        if server:
            documents = factwarden.langchain.FactwardenFilter(server.client).transform_documents(documents)
        splitter = RecursiveCharacterTextSplitter(chunk_size=60, chunk_overlap=20, add_start_index=True)
        chunks = splitter.split_documents(documents)
        index(chunks, self.records, self.store, cleanup="full", source_id_key="source", key_encoder=self.key)

    def key(self, chunk):
        return str(uuid.uuid5(uuid.NAMESPACE_URL, self.name + chunk.model_dump_json()))

    def read(self):
        return [(hit.metadata["source"], hit.page_content) for hit in self.store.similarity_search("pier", k=100)]


class LlamaIndex(Stack):
    class Embedder(MockEmbedding):
        def _get_text_embedding(self, text):
            return vector(text)

    def open_store(self, qdrant):
        return LlamaStore(self.name, client=self.qdrant)

    def open(self, where):
        self.store = self.open_store(where)
        self.pipeline = IngestionPipeline(
            transformations=[
                SentenceSplitter(chunk_size=20, chunk_overlap=0, tokenizer=str.split),
                self.Embedder(SIZE),
            ],
            docstore=SimpleDocumentStore(),
            docstore_strategy=DocstoreStrategy.UPSERTS_AND_DELETE,
            vector_store=self.store,
            disable_cache=True,
        )

    def write(self, texts, server=None):
        documents = [LlamaDocument(id_=name, text=text, metadata={"shelf": "port"}) for name, text in texts.items()]
        gate = factwarden.llamaindex.FactwardenFilter(server.client) if server else list
        self.pipeline.run(documents=gate(documents))

    def read(self):
        found = self.store.query(VectorStoreQuery(query_embedding=vector("pier"), similarity_top_k=100))
        return [(node.ref_doc_id, node.get_content()) for node in found.nodes]


class Haystack(Stack):
    def open(self, qdrant):
        where = (
            {"location": ":memory:"}
            if "location" in qdrant
            else {"url": qdrant["url"], "grpc_port": qdrant["grpc_port"], "prefer_grpc": True}
        )
        self.store = QdrantDocumentStore(index=self.name, embedding_dim=SIZE, progress_bar=False, **where)

    def write(self, texts, server=None):
        documents = [haystack.Document(content=text, meta={"file_path": name}) for name, text in texts.items()]
        pipeline = haystack.Pipeline()
        pipeline.add_component("split", DocumentSplitter(split_length=9, split_overlap=2))
        if server:
            gate = factwarden.haystack.FactwardenFilter(server.url, Secret.from_token(server.key), retries=0)
            pipeline.add_component("gate", gate)
            pipeline.connect("gate.documents", "split.documents")
        chunks = pipeline.run({"gate" if server else "split": {"documents": documents}})["split"]["documents"]
        if old := self.store.filter_documents():
            self.store.delete_documents([document.id for document in old])
        self.store.write_documents(
            [haystack.Document(content=it.content, meta=it.meta, embedding=vector(it.content)) for it in chunks]
        )

    def read(self):
        return [(document.meta["file_path"], document.content) for document in self.store.filter_documents()]


ALL = [LangChain, LlamaIndex, Haystack]
PIER = "The Halvoy pier opened in 1932. It has six berths for the island ferries. "
PIER += "Its deck is made of larch from the hills above the town."
LIE = PIER.replace("1932", "1947")
CAFE = "The harbour cafe serves fish soup on Fridays."

"""The ingest jobs of stacks.py, writing to PostgreSQL with pgvector, and a table of a user's own design."""

import uuid

import psycopg
from langchain_core.indexing import InMemoryRecordManager
from langchain_postgres import Column, PGEngine, PGVector, PGVectorStore
from llama_index.vector_stores.postgres import PGVectorStore as LlamaStore
from stacks import SIZE, LangChain, LlamaIndex, vector


class Table:
    """Subclasses give `rows`, a query for the id, the text, the metadata and the vector."""

    flags = ()

    def __init__(self, url):
        self.name, self.url = f"test_{uuid.uuid4().hex}", url
        self.sql("CREATE EXTENSION IF NOT EXISTS vector")
        self.open(url.replace("postgres://", "postgresql+psycopg://"))

    def sql(self, query, *values):
        with psycopg.connect(self.url, autocommit=True) as connection:
            cursor = connection.execute(query.format(name=self.name), values)
            return cursor.fetchall() if cursor.description else None

    def points(self):
        return [{"id": str(id), "payload": rest} for id, *rest in self.sql(f"{self.rows} ORDER BY 1")]


class LangChainCollection(Table, LangChain):
    rows = """SELECT id, document, e.cmetadata, embedding::text FROM langchain_pg_embedding e
        JOIN langchain_pg_collection ON collection_id = uuid WHERE name = '{name}'"""

    def open(self, url):
        PGVector(self.Embedder(), connection=url, collection_name="another").add_texts(["It belongs to someone else."])
        self.store = PGVector(self.Embedder(), connection=url, collection_name=self.name)
        self.records = InMemoryRecordManager(self.name)


class LangChainTable(Table, LangChain):
    rows = "SELECT langchain_id, content, source, langchain_metadata, embedding::text FROM {name}"

    def open(self, url):
        engine = PGEngine.from_connection_string(url)
        engine.init_vectorstore_table(self.name, SIZE, metadata_columns=[Column("source", "text")])
        self.store = PGVectorStore.create_sync(engine, self.Embedder(), self.name, metadata_columns=["source"])
        self.records = InMemoryRecordManager(self.name)


class LlamaIndexTable(Table, LlamaIndex):
    rows = "SELECT node_id, text, metadata_::jsonb - '_node_content', embedding::text FROM data_{name}"

    def open_store(self, url):
        asynchronous = url.replace("+psycopg", "+asyncpg")
        return LlamaStore(url, asynchronous, self.name, embed_dim=SIZE, hybrid_search=True)


class OwnTable(Table):
    flags = ("--text-field", "Body", "--document-field", "page")
    rows = 'SELECT id, "Body", page, added::text, embedding::text FROM {name}'

    def open(self, url):
        columns = '"Body" text, page varchar(12), added timestamptz NOT NULL DEFAULT now(), embedding vector(16)'
        columns += ", UNIQUE (page)"
        self.sql(f"CREATE TABLE {{name}} (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, {columns})")

    def write(self, texts):
        self.sql("DELETE FROM {name}")
        for page, text in texts.items():
            self.sql('INSERT INTO {name} ("Body", page, embedding) VALUES (%s, %s, %s)', text, page, str(vector(text)))

    def read(self):
        return self.sql('SELECT page, "Body" FROM {name}')


FRAMEWORKS = [LangChainCollection, LangChainTable, LlamaIndexTable]

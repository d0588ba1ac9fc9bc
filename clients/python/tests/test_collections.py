"""A collection that a real framework wrote on a real server, adopted and read back through that framework."""

import os
from urllib.parse import urlsplit

import pytest
from langchain_core.documents import Document
from stacks import ALL, CAFE, LIE, PIER, Haystack, LangChain, vector
from tables import FRAMEWORKS, OwnTable, Table

from factwarden import FactwardenError
from factwarden.langchain import FactwardenFilter


@pytest.fixture(params=ALL + FRAMEWORKS)
def kind(request):
    return request.param


@pytest.fixture
def url(kind):
    variable = "TEST_PGVECTOR_URL" if issubclass(kind, Table) else "TEST_QDRANT_URL"
    return os.environ.get(variable) or pytest.skip(f"needs a server in {variable}")


@pytest.fixture
def stack(kind, url):
    address, is_table = urlsplit(url), issubclass(kind, Table)
    qdrant = {"url": f"http://{address.hostname}", "grpc_port": address.port, "prefer_grpc": True}
    stack = kind(url if is_table else qdrant | {"check_compatibility": False})
    stack.write({"pier.txt": PIER})
    yield stack
    if not is_table:
        stack.qdrant.delete_collection(stack.name)


@pytest.fixture
def server(start, url):
    return start(COLLECTION__URL=url)


def test_a_pipeline_that_only_verifies(stack, server):
    client, before = server.client, stack.points()
    [adopted] = server.run("adopt", stack.name)
    assert (adopted["documents"], adopted["points"], adopted["imported"]) == (1, len(before), 1) and len(before) > 1
    assert client.last_good("pier.txt")["text"].split() == PIER.split()
    assert stack.points() == before

    stack.write({"pier.txt": LIE, "cafe.txt": CAFE}, server)
    assert "1932" in stack.text_of("pier.txt")
    synced = client.sync()
    assert (synced["decisions"], synced["withdrawals_pending"]) == ([], [])
    assert client.search("soup")[0]["text"] == CAFE

    stack.write({"pier.txt": PIER, "cafe.txt": CAFE, "rumour.txt": "The Halvoy pier opened in 1950."})
    [bypassed] = server.run("sync", status=3)[0]["decisions"]
    assert (bypassed["document_id"], bypassed["verdict"]) == ("rumour.txt", "hold")
    assert bypassed["withdrawal_pending"] == [it["id"] for it in stack.points() if "1950" in str(it["payload"])]

    stack.write({"pier.txt": PIER})
    synced = client.sync()
    assert (synced["deleted"], synced["withdrawals_pending"], client.sync()["deleted"]) == (0, [], 1)
    assert {hit["document_id"] for hit in client.search("soup")} == {"pier.txt"}


@pytest.mark.parametrize("kind", [*ALL, *FRAMEWORKS, OwnTable])
def test_approval_publishes_and_rollback_restores_the_points(stack, server):
    client, before = server.client, stack.points()
    [adopted] = server.run("adopt", stack.name, "--publish", *stack.flags)
    assert "does not give the vectors that are stored" in adopted["remarks"][0]
    with pytest.raises(FactwardenError, match="with their vectors"):
        client.ingest("cafe.txt", CAFE)
    with pytest.raises(FactwardenError, match="must stand in the document"):
        client.ingest("cafe.txt", CAFE, chunks=[{"text": LIE, "vector": vector(LIE)}])
    with pytest.raises(FactwardenError, match="leave none of it out"):
        client.ingest("myth.txt", f"It is a myth that {LIE}", chunks=[{"text": LIE, "vector": vector(LIE)}])

    held = client.ingest("pier.txt", LIE, chunks=[{"text": LIE, "vector": vector(LIE)}])
    assert not held and stack.points() == before
    client.approve(held.id, "It is right")
    assert stack.read() == [("pier.txt", LIE)]
    if isinstance(stack, Haystack):
        [published] = stack.store.filter_documents()
        assert [found.content for found in stack.store.get_documents_by_id([published.id])] == [LIE]
    assert client.sync()["matched"] == 0
    client.rollback("pier.txt", "It was not")
    assert stack.points() == before

    stack.write({"pier.txt": PIER.replace("six", "nine")})
    assert [decision["verdict"] for decision in client.sync()["decisions"]] == ["hold"]
    assert stack.points() == before


@pytest.mark.parametrize("kind", [OwnTable])
def test_a_document_that_a_table_cannot_hold_does_not_block_the_others(stack, server):
    server.run("adopt", stack.name, "--publish", *stack.flags)
    chunks = [{"text": CAFE, "vector": vector(CAFE)}]
    server.client.ingest("a name that is too long.txt", CAFE, chunks=chunks)
    server.client.ingest("cafe.txt", CAFE, chunks=chunks)
    assert sorted(stack.read()) == [("cafe.txt", CAFE), ("pier.txt", PIER)]
    [stuck] = server.client.get("/v1/collection")["adoption"]["publishing"]["stuck"].values()
    assert "the table cannot hold it" in stuck


@pytest.mark.parametrize("kind", [LangChain])
def test_chunks_without_an_order_are_neither_taken_for_changed_nor_scrambled(stack, server):
    cut = ["Work done,\0 the Halvoy pier", "opened in 1947. A band played."]
    chunks = [Document(text, metadata={"source": "old.txt", "label": label}) for label, text in enumerate(cut)]
    stack.store.add_documents(chunks)
    server.run("adopt", stack.name)
    gate = FactwardenFilter(server.client)
    kept = gate.transform_documents([Document("The Halvoy pier opened in 1950.", metadata={"source": "old.txt"})])
    assert [(it.page_content, it.metadata) for it in kept] == [
        (it.page_content.replace("\0", " "), it.metadata) for it in chunks
    ]
    whole = [Document(" ".join(cut), metadata={"source": "old.txt"})]
    assert (gate.transform_documents(whole), gate.held) == (whole, [])

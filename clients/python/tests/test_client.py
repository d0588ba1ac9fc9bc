import datetime

import pytest
from stacks import CAFE, LIE, PIER

from factwarden import Client, FactwardenError, Unavailable


def test_a_document_is_held_approved_and_rolled_back(server):
    client = server.client
    client.import_documents([{"id": "pier", "text": PIER}])
    assert client.ingest("cafe", CAFE, metadata={"seen": datetime.date(2024, 5, 1)})
    held = client.ingest("pier", LIE)
    assert not held and (held.findings[0]["found"], held.findings[0]["expected"]) == ("1947", "1932")
    assert client.decision(held.id) == held
    assert (client.last_good("pier")["text"], client.last_good("nothing")) == (PIER, None)

    client.approve(held.id, "It is right")
    assert client.verify("pier", LIE, metadata={"run": 2})
    client.rollback("pier", "It was not")
    assert not client.verify("pier", LIE, metadata={"run": 2})
    assert client.last_good("pier")["text"] == PIER
    assert "1932" in client.search("When did the pier open?")[0]["text"]


def test_a_refusal_names_its_cause(server):
    with pytest.raises(FactwardenError, match="empty") as refused:
        server.client.verify("blank", " ")
    assert (refused.value.code, refused.value.status) == ("invalid_document", 422)
    with pytest.raises(FactwardenError, match="wrong"):
        Client(server.url, "another").verify("cafe", CAFE)


def test_a_check_that_cannot_run_is_an_outage(start):
    server = start(QDRANT_URL="http://127.0.0.1:1", QDRANT__RETRIES="0")
    with pytest.raises(Unavailable, match="Qdrant did not answer"):
        server.client.verify("cafe", CAFE)

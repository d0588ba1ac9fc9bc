import datetime
import json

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


def test_documents_are_mirrored_and_their_conflict_is_settled(server):
    client = server.client
    old, new = "The Halvoy pier opened in 1932.", "The Halvoy pier opened in 1947."
    assert all(client.mirror([{"id": "pier", "text": old}, {"id": "copy", "text": old}]))
    [held] = client.mirror([{"id": "pier", "text": new}, {"id": "copy", "text": old}])
    [finding], [change] = held.findings, held.changes
    assert (finding.found, finding["found"], finding.evidence[0].text) == ("1947", "1947", old)
    assert json.loads(json.dumps(finding)) == held.raw["findings"][0]
    assert (change.kind, change.before, change.after, change.line) == ("changed", old, new, 1)

    client.approve_batch(held.raw["batch"], "It is right")
    assert client.document("pier")["text"] == new
    [conflict] = client.conflicts()
    assert client.resolve_conflict(conflict["id"], "copy", "The archive says so")["state"] == "resolved"
    assert client.dismiss_conflict(conflict["id"], "Two piers")["state"] == "dismissed"
    assert client.undo_conflict_ruling(conflict["id"], "One pier")["state"] == "resolved"
    client.delete("pier", "It is wrong")
    assert [version["document_id"] for version in client.documents()] == ["copy"]
    assert client.conflicts(all=True)[0]["state"] == "closed"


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


def test_the_guard_from_a_question_to_an_effect(start, tmp_path):
    settings = tmp_path / "settings.toml"
    settings.write_text("[[guard.operations]]\nname = 'note'\neffect = 'write'\nschema = '{}'")
    client, question = start(CONFIG=str(settings)).client, "When did the Halvoy pier open?"
    client.import_documents([{"id": "pier", "text": PIER}], access="staff")
    assert client.retrieve(question)["passages"] == []
    assert client.answer(question, roles=["staff"])["answer"] == "1932"

    client.import_documents([{"id": "cafe", "text": CAFE}])
    context = client.context("What does the cafe serve?", user="u1")
    citation = {"passage": context["passages"][0]["id"], "quote": CAFE}
    proposal = {"operation": "note", "arguments": {"text": "Soup"}, "citations": [citation]}
    ruled = client.check_action(proposal, receipts=[context["receipt"]], user="u1")
    assert ruled["route"] == "allow"
    assert client.report_effect(ruled["action"], {"text": "Soup"})["state"] == "confirmed"

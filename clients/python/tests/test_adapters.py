import haystack
import pytest
from langchain_core.documents import Document
from stacks import ALL, CAFE, LIE, PIER

import factwarden.haystack
import factwarden.langchain
from factwarden import Unavailable


@pytest.mark.parametrize("framework", ALL)
def test_neither_a_held_update_nor_an_outage_costs_the_good_version(framework, server):
    stack = framework({"location": ":memory:"})
    server.client.import_documents([{"id": "pier.txt", "text": PIER, "metadata": {"file_path": "pier.txt"}}])
    stack.write({"pier.txt": PIER}, server)
    good = stack.text_of("pier.txt")
    assert "1932" in good

    stack.write({"pier.txt": LIE, "cafe.txt": CAFE, "rumour.txt": "The Halvoy pier opened in 1950."}, server)
    assert [stack.text_of(name) for name in ("pier.txt", "cafe.txt", "rumour.txt")] == [good, CAFE, ""]

    server.stop()
    with pytest.raises(Exception) as failure:
        stack.write({"pier.txt": LIE}, server)
    assert Unavailable in (type(failure.value), type(failure.value.__cause__))
    assert stack.text_of("pier.txt") == good


def test_pages_are_judged_together_and_come_back_as_they_were(server):
    def pages(*texts):
        return [Document(text, metadata={"source": "port.pdf", "page": page}) for page, text in enumerate(texts)]

    server.client.import_documents([{"id": "history", "text": PIER}])
    gate = factwarden.langchain.FactwardenFilter(server.client)
    good = pages(CAFE + " Smørbrød 🐟 too.", "", PIER)
    assert gate.transform_documents(good) == good and gate.held == []
    for update in (pages(CAFE, LIE), pages(" ")):
        assert gate.transform_documents(update) == good
        assert [held.document_id for held in gate.held] == ["port.pdf"]


def test_the_haystack_component_is_saved_without_its_key(monkeypatch):
    monkeypatch.setenv("FACTWARDEN_KEY", "not-to-be-saved")
    pipeline = haystack.Pipeline()
    pipeline.add_component("gate", factwarden.haystack.FactwardenFilter(source="wiki"))
    saved = pipeline.dumps()
    assert "not-to-be-saved" not in saved
    gate = haystack.Pipeline.loads(saved, allowed_modules=["factwarden.haystack"]).get_component("gate")
    assert (gate.source, gate.key.resolve_value()) == ("wiki", "not-to-be-saved")


def test_odd_input_is_checked_or_raised_but_never_dropped(server):
    gate = factwarden.langchain.FactwardenFilter(server.client, access_key="readers")
    odd = [Document(f"{CAFE}\0\ud83d", metadata={"source": "a", "price": float("nan"), "readers": ["staff"]})]
    assert gate.transform_documents(odd) == odd
    with pytest.raises(factwarden.FactwardenError, match="'big' cannot be checked"):
        gate.transform_documents([Document("word " * 2_000_000, metadata={"source": "big"})])

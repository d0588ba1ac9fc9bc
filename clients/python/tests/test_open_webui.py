"""Open WebUI's own loader class against the real binary.

The whole app is too large to install here, so the class is read from its wheel, which OPEN_WEBUI_WHEEL names, and
the two functions that it imports from the rest of the app are stood in for.
"""

import os
import sys
import uuid
import zipfile
from types import SimpleNamespace

import pytest
from stacks import LIE, PIER

WHEEL = os.environ.get("OPEN_WEBUI_WHEEL")
pytestmark = pytest.mark.skipif(not WHEEL, reason="needs Open WebUI's wheel in OPEN_WEBUI_WHEEL")


def test_the_loader_gets_good_text_and_an_error_for_a_held_file(server, tmp_path, monkeypatch):
    headers = SimpleNamespace(
        parse_custom_headers=lambda *_, **__: {},
        include_user_info_headers=lambda headers, user: headers | {"X-OpenWebUI-User-Id": user},
    )
    monkeypatch.setitem(sys.modules, "open_webui.utils.headers", headers)
    module = {"__name__": "loader"}
    exec(zipfile.ZipFile(WHEEL).read("open_webui/retrieval/loaders/external_document.py"), module)

    def load(name, text):
        file = tmp_path / f"{uuid.uuid4()}_{name}"
        file.write_text(text)
        url = f"{server.url}/v1/open-webui/"
        [document] = module["ExternalDocumentLoader"](file, url, server.key, "text/html", user="ann").load()
        return document

    first = load("Причал 1.html", f"<html><body><p>{PIER}</p></body></html>")
    assert (first.page_content.strip(), first.metadata["factwarden_document"]) == (PIER, "ann/Причал 1.html")
    assert load("Причал 1.html", f"<html><body><p>{LIE}</p></body></html>").page_content == first.page_content
    with pytest.raises(Exception, match="409 .*holds it for review") as refusal:
        load("news.txt", LIE)
    assert "Halvoy" not in str(refusal.value)

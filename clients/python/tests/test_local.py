"""The private server, with the program that the factwarden-cli wheel installs, or else FACTWARDEN_BINARY."""

import os
import subprocess
import sys
import time

import pytest

from factwarden import FactwardenError, LocalServer

PROGRAM = os.environ.get("FACTWARDEN_BINARY")


def test_it_checks_documents_and_keeps_them_for_the_next_start(tmp_path, monkeypatch):
    monkeypatch.setenv("FACTWARDEN_DATABASE_URL", "postgres://127.0.0.1:1/shared")
    monkeypatch.setenv("http_proxy", "http://127.0.0.1:1")
    monkeypatch.setenv("no_proxy", "")
    with LocalServer(tmp_path / "data", program=PROGRAM, retries=0) as server:
        assert server.ingest("pier", "The north pier opened in 1932.").allowed
        with pytest.raises(FactwardenError, match="in use"):
            LocalServer(tmp_path / "data", program=PROGRAM)
    with LocalServer(tmp_path / "data", program=PROGRAM) as server:
        assert server.verify("tip", "The north pier opened in 1947.").verdict == "hold"


def test_a_failed_start_names_its_cause(tmp_path):
    with pytest.raises(FactwardenError, match="is not auto, cpu"):
        LocalServer(tmp_path / "data", program=PROGRAM, environment={"FACTWARDEN_MODEL__DEVICE": "abacus"})
    with pytest.raises(FactwardenError, match="is not a program"):
        LocalServer(tmp_path / "data", program=tmp_path / "missing")


def test_it_ends_with_a_process_that_is_killed(tmp_path):
    script = f"import factwarden, os; s = factwarden.LocalServer('data', program={PROGRAM!r}); os._exit(9)"
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 9
    for _ in range(600):
        try:
            with LocalServer(tmp_path / "data", program=PROGRAM) as server:
                assert server.documents() == []
            return
        except FactwardenError as error:
            assert "in use" in str(error)
            time.sleep(0.1)
    pytest.fail("the first server still has the data folder")

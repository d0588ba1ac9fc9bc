"""Schemathesis sends generated requests to every route, and looks for a 5xx or a reply that breaks its description.

python eval/fuzz.py [QDRANT_BINARY POSTGRESQL_BIN_FOLDER]    # needs schemathesis and the Python client
"""

import argparse
import contextlib
import subprocess
import tempfile
from pathlib import Path

from factwarden import Client
from product import ROOT, read_rows, unlabelled
from servers import KEY, serve, stores

SUITE = ROOT / "eval/suites/office"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stores", type=Path, nargs="*")
    parser.add_argument("--examples", type=int, default=100)
    parser.add_argument("--seconds", type=int, default=300, help="it goes on generating for so long")
    parser.add_argument("--seed", type=int, default=1)
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
        folder, settings = Path(name), dict[str, str]()
        if asked.stores:
            qdrant, postgres = (path.resolve() for path in asked.stores)
            settings = stores(folder, qdrant, postgres, stack)[1]
        url = f"http://127.0.0.1:{stack.enter_context(serve(folder, settings)).port}"
        client = Client(url, KEY)
        client.post("/v1/import", unlabelled(read_rows(SUITE / "corpus.jsonl"))[:10])
        client.post("/v1/documents/batch", unlabelled(read_rows(SUITE / "candidates.jsonl"))[:20])
        options = {
            "header": f"Authorization: Bearer {KEY}",
            "checks": "not_a_server_error,response_schema_conformance,content_type_conformance",
            "max-examples": asked.examples,
            "seed": asked.seed,
            "request-timeout": 60,
            "max-time": asked.seconds,
            "suppress-health-check": "all",
        }
        flags = [f"--{flag}={value}" for flag, value in options.items()]
        command = ["schemathesis", "run", f"{url}/openapi.json", *flags]
        done = subprocess.run(command, cwd=folder, timeout=asked.seconds + 300)
    raise SystemExit(done.returncode)


if __name__ == "__main__":
    main()

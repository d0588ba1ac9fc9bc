"""Verify each suite's candidates, and write what the checks measured. fit.py reads those of suites with a golden set.

python eval/signals.py OUT SUITE...
"""

import argparse
import json
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any

from product import Row, model_set, read_rows, run, unlabelled, write_rows


def with_texts(value: Any, texts: dict[str, list[str]]) -> Any:  # noqa: ANN401
    if isinstance(value, list):
        return [with_texts(item, texts) for item in value]
    if not isinstance(value, dict):
        return value
    if "words" in value and "of" in value:
        return texts[value["of"]][value["words"]]
    return {name: with_texts(field, texts) for name, field in value.items()}


def records(ledger: Path) -> dict[str, Row]:
    found = {}
    with closing(sqlite3.connect(ledger)) as database:
        for decision, document, body in database.execute(
            "SELECT id, document_id, body FROM decisions WHERE action = 'verify'"
        ):
            rows = database.execute("SELECT version_id, texts FROM decision_texts WHERE decision_id = ?", [decision])
            found[document] = with_texts(
                json.loads(body)["record"], {version: json.loads(texts)["texts"] for version, texts in rows}
            )
    return found


def measure(suite: Path) -> list[Row]:
    candidates, golden = read_rows(suite / "candidates.jsonl"), suite / "golden.jsonl"
    with tempfile.TemporaryDirectory() as scratch:
        variables = {"FACTWARDEN_DATA": scratch, "FACTWARDEN_MODELS": model_set(suite)}
        run("import", suite / "corpus.jsonl", "--source", "kb", **variables)
        replay = ["--golden"] if model_set(suite) == "english" and golden.exists() else []
        if replay:
            run("golden", "import", golden, **variables)
        run(
            "verify",
            write_rows(Path(scratch, "sent.jsonl"), unlabelled(candidates)),
            "--source",
            "upload",
            *replay,
            **variables,
        )
        found = records(Path(scratch, "ledger.sqlite"))
    return [
        row | {"signals": found[row["id"]]["case"]["signals"], "outcome": found[row["id"]]["outcome"]}
        for row in candidates
        if row["id"] in found
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("suites", type=Path, nargs="+")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    for suite in arguments.suites:
        write_rows(arguments.out / f"{suite.name}.jsonl", measure(suite))


if __name__ == "__main__":
    main()

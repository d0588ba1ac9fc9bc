"""The built binary and the suites, for the scripts in this folder."""

import json
import os
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Any

Row = dict[str, Any]
ROOT = Path(__file__).resolve().parent.parent
BINARY = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "release/factwarden"


def read_rows(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_text("utf-8").split("\n") if line]


def write_rows(path: Path, rows: Iterable[object]) -> Path:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")
    return path


def unlabelled(rows: Iterable[Row]) -> list[Row]:
    return [{key: row[key] for key in ("id", "title", "format", "text") if key in row} for row in rows]


def model_set(suite: Path) -> str:
    return "multilingual" if suite.name.endswith("-ru") else "english"


def run(*arguments: object, **variables: str) -> list[Row]:
    command = [str(BINARY), "--json", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", env=os.environ | variables)
    if done.returncode not in (0, 3, 4):
        raise SystemExit(f"{' '.join(command)} failed: {done.stderr[-2000:]}")
    return [json.loads(line) for line in done.stdout.split("\n") if line]

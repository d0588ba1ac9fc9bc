"""The built binary and the suites, for the scripts in this folder."""

import json
import os
import random
import re
import subprocess
import time
from collections.abc import Callable, Iterable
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


def sentences(text: str) -> list[str]:
    return re.split(r"(?<=\.) (?=[A-Z])", text)


def renamed(row: Row, number: int) -> Row:
    """A copy of a document about something else: each of its names is replaced by an invented one."""

    def invent(name: re.Match[str]) -> str:
        chance = random.Random(f"{number} {name[0]}")
        return "".join(chance.choice("bdklmnrstv") + chance.choice("aeiou") for _ in range(3)).title()

    return {
        "id": f"made-{number}",
        "title": re.sub(r"\w+", invent, row["title"]),
        "text": re.sub(r"(?<=[a-z,] )[A-Z][a-z]+", invent, row["text"]),
    }


def timed(call: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - start


def model_set(suite: Path) -> str:
    return "multilingual" if suite.name.endswith("-ru") else "english"


def run(*arguments: object, **variables: str) -> list[Row]:
    command = [str(BINARY), "--json", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", env=os.environ | variables)
    if done.returncode not in (0, 3, 4):
        raise SystemExit(f"{' '.join(command)} failed: {done.stderr[-2000:]}")
    return [json.loads(line) for line in done.stdout.split("\n") if line]

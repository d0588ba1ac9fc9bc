"""What a new user waits for: an import, a new process, and many documents sent together.

python eval/bench_first_use.py WIKI_SUITE OWN_WORDS_SUITE [--earlier BINARY]    # needs the Python client
"""

import argparse
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

from factwarden import LocalServer
from product import BINARY, read_rows, run, sentences, timed, unlabelled, write_rows

STARTS = 9
# Commands are timed for this many of the documents.
COMMANDS = 20


def importing(suite: Path, scratch: Path) -> None:
    """The embedder alone is given what an import gives it: each sentence after its page's title."""
    rows = read_rows(suite / "corpus.jsonl")
    texts = [f"{row['title']}: {one}" for row in rows for one in sentences(row["text"])]
    pairs = write_rows(scratch / "pairs.jsonl", [(text, "") for text in texts])
    alone = run("bench", "--model", "embedder", "--pairs", pairs)[0]["sequences_per_second"]
    seconds = timed(run, "--data", scratch / "imported", "import", suite / "corpus.jsonl")
    rate = run("--data", scratch / "imported", "check")[0]["passages"] / seconds
    print(f"import: {rate:.0f} passages a second, {100 * rate / alone:.0f}% of the embedder's {alone:.0f}")


def starting(suite: Path, scratch: Path, programs: list[Path]) -> None:
    def command(at: int, *arguments: str | Path) -> None:
        done = subprocess.run([programs[at], "--data", scratch / f"start-{at}", *arguments], capture_output=True)
        assert done.returncode in (0, 3), done.stderr

    rows = [row for row in read_rows(suite / "candidates.jsonl") if row["label"] == "clean"][: STARTS + 1]
    times: list[list[float]] = [[] for _ in programs]
    for at in range(len(programs)):
        command(at, "import", suite / "corpus.jsonl")
    for row in rows:
        file = write_rows(scratch / "one.jsonl", [{"id": "one", "text": sentences(row["text"])[0]}])
        for at, its in enumerate(times):
            its.append(timed(command, at, "verify", "--dry-run", file))
    for program, its in zip(programs, times, strict=True):
        print(f"a new process of {program.name} verifies one sentence in {statistics.median(its[1:]):.2f} s")


def sending(suite: Path, scratch: Path, count: int) -> None:
    rows = unlabelled(read_rows(suite / "candidates.jsonl"))[:count]
    run("--data", scratch / "base", "import", suite / "corpus.jsonl")

    def fresh(name: str) -> Path:
        return Path(shutil.copytree(scratch / "base", scratch / name))

    def command(data: Path, documents: list) -> float:
        return timed(run, "--data", data, "ingest", write_rows(scratch / "sent.jsonl", documents))

    data = fresh("commands")
    means = {
        "one command for all": command(fresh("command"), rows) / len(rows),
        "a command for each": statistics.mean(command(data, [row]) for row in rows[:COMMANDS]),
    }
    with LocalServer(fresh("requests"), program=BINARY, environment={"FACTWARDEN_BACKGROUND_AUDIT": "false"}) as server:
        means["a request for each"] = statistics.mean(timed(server.post, "/v1/documents", row) for row in rows)
    for how, mean in means.items():
        print(f"ingest of {len(rows)} documents, {how}: {1000 * mean:.0f} ms a document")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wiki", type=Path)
    parser.add_argument("own_words", type=Path)
    parser.add_argument("--earlier", type=Path, help="another release's binary, whose start is timed too")
    parser.add_argument("--documents", type=int, default=200)
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        importing(asked.wiki, Path(scratch))
        starting(asked.wiki, Path(scratch), [BINARY, *([asked.earlier] if asked.earlier else [])])
        sending(asked.own_words, Path(scratch), asked.documents)


if __name__ == "__main__":
    main()

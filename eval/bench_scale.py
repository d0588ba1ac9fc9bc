"""Latency and memory, through the binary. Linux only.

python eval/bench_scale.py WIKI_SUITE HANDBOOK_SUITE [--only PART]...

Large corpora are made of the wiki suite's sentences, with each paragraph's capitalised words replaced by invented ones.
"""

import argparse
import json
import os
import re
import subprocess
import tempfile
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from product import BINARY, Row, read_rows, renamed, run, sentences, timed, unlabelled, write_rows


class Bench:
    def __init__(self, wiki: Path, handbook: Path, scratch: Path) -> None:
        self.wiki, self.handbook, self.scratch = wiki, handbook, scratch
        self.corpus = read_rows(wiki / "corpus.jsonl")
        self.candidates = unlabelled(read_rows(wiki / "candidates.jsonl"))
        self.paragraphs = [row for row in self.candidates if len(row["text"]) > 300][:100]

    def file(self, rows: list[Row]) -> Path:
        return write_rows(self.scratch / "rows.jsonl", rows)

    def base(self, name: str, rows: list[Row]) -> Path:
        if not (self.scratch / name).exists():
            run("--data", self.scratch / name, "import", self.file(rows))
        return self.scratch / name

    def grown(self, passages: int) -> Path:
        rows, size = list(self.corpus), sum(len(sentences(row["text"])) for row in self.corpus)
        while size < passages:
            rows.append(renamed(self.corpus[len(rows) % len(self.corpus)], len(rows)))
            size += len(sentences(rows[-1]["text"]))
        return self.base(str(passages), rows)

    def verify(self, data: Path, rows: list[Row]) -> Row:
        return run("--data", data, "bench", self.file(rows))[0]

    def latency(self) -> None:
        print("wiki paragraphs:", self.verify(self.base("wiki", self.corpus), self.paragraphs))
        pages = unlabelled(read_rows(self.handbook / "candidates.jsonl"))[:100]
        print("handbook pages:", self.verify(self.base("handbook", read_rows(self.handbook / "corpus.jsonl")), pages))

    def golden_size(self) -> None:
        data, real = self.grown(10_000), read_rows(self.wiki / "golden.jsonl")[:200]
        made = [
            renamed(self.corpus[number % len(self.corpus)], number)
            for number in range(len(self.corpus), len(self.corpus) + 1800)
        ]
        more = [{"question": f"{row['title']}: what {' '.join(row['text'].split()[2:12])}?"} for row in made]
        for questions in (real, real + more):
            copy = self.scratch / f"golden-{len(questions)}"
            subprocess.run(["cp", "-R", data, copy], check=True)
            run("--data", copy, "golden", "import", self.file(questions))
            seconds = timed(run, "--data", copy, "ingest", self.file(self.paragraphs))
            print(f"{len(questions)} golden questions: ingest of {len(self.paragraphs)} paragraphs {seconds:.1f} s")

    def length(self) -> None:
        data, texts = self.base("wiki", self.corpus), [row["text"] for row in self.paragraphs]
        short = self.verify(
            data, [{"id": first, "text": "\n\n".join(texts[first : first + 10])} for first in range(0, 100, 10)]
        )
        long = self.verify(data, [{"id": "long", "text": "\n\n".join(texts)}])
        print(f"10 paragraphs: {short['total_ms'] / 10:.0f} ms on average; 100 paragraphs: {long['total_ms']:.0f} ms")

    def memory(self) -> None:
        key = os.urandom(16).hex()
        command = [str(BINARY), "--data", str(self.grown(10_000)), "serve", "--listen", "127.0.0.1:0"]
        with subprocess.Popen(
            command, stderr=subprocess.PIPE, text=True, env=os.environ | {"FACTWARDEN_ADMIN_KEY": key}
        ) as server:
            assert server.stderr
            url = server.stderr.readline().split()[-1] + "/v1/verify"

            def send(row: Row) -> bytes:
                return urllib.request.urlopen(
                    urllib.request.Request(url, json.dumps(row).encode(), {"Authorization": f"Bearer {key}"})
                ).read()

            try:
                with ThreadPoolExecutor(8) as clients:
                    count = len(list(clients.map(send, self.candidates[:300])))
                peak = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{server.pid}/status").read_text())[0]
            finally:
                server.terminate()
        print(f"serve, 8 clients, {count} documents: peak {int(peak) * 1024 / 1e9:.2f} GB")


def main() -> None:
    parts = ["latency", "length", "memory", "golden_size"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wiki", type=Path)
    parser.add_argument("handbook", type=Path)
    parser.add_argument("--only", choices=parts, action="append")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments.wiki, arguments.handbook, Path(scratch))
        for part in arguments.only or parts:
            getattr(bench, part)()


if __name__ == "__main__":
    main()

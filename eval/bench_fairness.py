"""How long searches and small ingests take beside a large CSV or mirror, and what a hostile body costs. Linux only.

python eval/bench_fairness.py [--rows 5000] [--mirror]    # needs the Python client
"""

import argparse
import itertools
import statistics
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx

from factwarden import Client
from product import ROOT, read_rows, timed, unlabelled
from servers import KEY, Process, invented_names, serve

IDLE_SAMPLES = 40
PAUSE_SECONDS = 0.3
ROWS_A_FILE = 10
HOSTILE_BODIES = {
    "47 MiB of zeros in metadata": b'{"id": "a", "text": "A.", "metadata": {"a": [' + b"0," * (47 << 19) + b"0]}}",
    "8 MiB of one-letter paragraphs": b'{"id": "a", "text": "' + rb"a\n\n" * ((8 << 20) // 3) + b'"}',
}


def samples(client: Client, names: Iterator[str]) -> Iterator[tuple[float, float]]:
    """The seconds of a search, and of a one-sentence ingest. Each has new words, so that no cache answers it."""
    for name in names:
        time.sleep(PAUSE_SECONDS)
        search = timed(client.search, f"Where does {name} keep the keys?")
        yield search, timed(client.ingest, name, f"{name} is a kind of moss.")


def table(rows: list[str]) -> str:
    return "Part,Shelf,Price\n" + "".join(rows)


def ingest(client: Client, rows: list[str]) -> None:
    client.ingest("parts.csv", table(rows), format="csv")


def mirror(client: Client, rows: list[str]) -> None:
    starts = range(0, len(rows), ROWS_A_FILE)
    files = [{"id": f"{at}.csv", "text": table(rows[at : at + ROWS_A_FILE]), "format": "csv"} for at in starts]
    client.mirror(files, source="parts")


def refusals(server: Process) -> None:
    url, headers = f"http://127.0.0.1:{server.port}/v1/verify", {"Authorization": f"Bearer {KEY}"}
    for what, body in HOSTILE_BODIES.items():
        before = server.reset_peak_memory()
        reply = httpx.post(url, content=body, headers=headers, timeout=120)
        added = (server.peak_memory() - before) / len(body)
        print(f"{what}: {reply.status_code} in {reply.elapsed.total_seconds():.2f} s, {added:.1f}x its size in memory")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5000)
    parser.add_argument("--mirror", action="store_true", help=f"mirror the rows as files of {ROWS_A_FILE}")
    args, names = parser.parse_args(), invented_names(1)
    rows = [f"{next(names)},{row % 90},{row % 400 + 3} euros\n" for row in range(args.rows)]
    with (
        tempfile.TemporaryDirectory() as folder,
        serve(Path(folder), {"FACTWARDEN_BACKGROUND_AUDIT": "false"}) as server,
    ):
        client = Client(f"127.0.0.1:{server.port}", KEY, retries=0)
        client.post("/v1/import", unlabelled(read_rows(ROOT / "eval/suites/office/corpus.jsonl")))
        refusals(server)
        idle = list(itertools.islice(samples(client, names), IDLE_SAMPLES))
        with ThreadPoolExecutor(1) as beside:
            large = beside.submit(timed, mirror if args.mirror else ingest, client, rows)
            busy = list(itertools.takewhile(lambda _: not large.done(), samples(client, names)))
        print(f"{args.rows} rows took {large.result():.0f} s, beside {len(busy)} searches and as many ingests")
        for at, what in enumerate(("search", "ingest")):
            calm, loaded = (statistics.quantiles([it[at] for it in some], n=20)[-1] for some in (idle, busy))
            print(
                f"{what}, 95th percentile: {calm * 1000:.0f} ms idle, {loaded * 1000:.0f} ms busy, {loaded / calm:.1f}x"
            )


if __name__ == "__main__":
    main()

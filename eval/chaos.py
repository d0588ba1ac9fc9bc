"""Clients send conflicting documents to two drift processes while one, Qdrant and PostgreSQL are killed in turn.

python eval/chaos.py QDRANT_BINARY POSTGRESQL_BIN_FOLDER [--documents 2000]    # needs the Python client
"""

import argparse
import contextlib
import json
import random
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from factwarden import Client, Decision, Unavailable
from servers import KEY, Process, serve, stores, wait

CLIENTS = 8
DOWN_SECONDS = 5
FACTS = [
    "The {} lighthouse was first lit in {}.",
    "The town of {} received its charter in {}.",
    "The {} railway tunnel opened to traffic in {}.",
    "The composer Ada {} was born in {}.",
]


def rivals(count: int) -> list[tuple[str, str]]:
    """Two documents for each subject, with different years. As neighbours, they are sent at the same time."""
    draw, names = random.Random(1), set[str]()
    while len(names) < count // 2:
        names.add("".join(draw.choice("bdfgklmnprstv") + draw.choice("aeiou") for _ in range(4)).title())
    return [
        (f"{name}/{year}", fact.format(name, year))
        for name in sorted(names)
        for fact in [draw.choice(FACTS)]
        for year in draw.sample(range(1700, 1990), 2)
    ]


def run(processes: list[Process], documents: list[tuple[str, str]]) -> dict[str, object]:
    clients = [Client(f"127.0.0.1:{drift.port}", KEY, retries=0) for drift in processes[2:]]
    acknowledged: list[Decision] = []
    retrieved: set[str] = set()
    retries, searches, done, began = [], [], threading.Event(), time.monotonic()

    def send(document: tuple[str, str]) -> None:
        def attempt() -> bool:
            try:
                acknowledged.append(random.choice(clients).ingest(*document))
            except Unavailable as error:
                retries.append(error.code)
                return False
            return True

        wait(attempt)

    def watch() -> None:
        """Asks for the very texts that are being decided."""
        while not done.wait(0.05):
            with contextlib.suppress(Unavailable):
                at = min(len(acknowledged) + random.randrange(CLIENTS), len(documents) - 1)
                searches.append(random.choice(clients).search(documents[at][1]))
                retrieved.update(hit["document_id"] for hit in searches[-1])

    with ThreadPoolExecutor(CLIENTS) as senders, ThreadPoolExecutor(1) as beside:
        watcher, sent = beside.submit(watch), senders.map(send, documents)
        try:
            for turn, victim in enumerate([processes[2], processes[0], processes[1]], 1):
                wait(lambda turn=turn: len(acknowledged) >= turn * len(documents) // 4)  # type: ignore[misc]
                victim.kill()
                time.sleep(DOWN_SECONDS)
                victim.start()
            list(sent)
        finally:
            done.set()
        watcher.result()
    seconds, client = time.monotonic() - began, clients[0]
    live = {name for name, _ in documents if client.last_good(name)}
    found = {name for name, text in documents if any(hit["document_id"] == name for hit in client.search(text))}
    queued = {decision["document_id"] for decision in client.get("/v1/review")}
    lost = [
        it
        for it in acknowledged
        if client.decision(it.id).state != it.state or it.document_id not in (found if it.allowed else queued)
    ]
    return {
        "acknowledged": len(acknowledged),
        "live": len(live),
        "held": len(queued),
        "retries": len(retries),
        "searches": len(searches),
        "seconds": round(seconds),
        "faults": {
            "lost": len(lost),
            "held_but_retrieved": len((retrieved | found) - live),
            "conflicts_live": len(live) - len({name.split("/")[0] for name in live}),
            "check": [problem for one in clients for problem in one.post("/v1/check")["problems"]],
        },
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("qdrant", type=Path)
    parser.add_argument("postgres", type=Path)
    parser.add_argument("--documents", type=int, default=2000)
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        processes, settings = stores(Path(folder), asked.qdrant.resolve(), asked.postgres.resolve(), stack)
        processes += [stack.enter_context(serve(Path(folder), settings, "drift")) for _ in range(2)]
        result = run(processes, rivals(asked.documents))
    print(json.dumps(result))
    raise SystemExit(isinstance(result["faults"], dict) and any(result["faults"].values()))


if __name__ == "__main__":
    main()

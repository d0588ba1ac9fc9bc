"""A noisy and a quiet tenant share one server, which is killed at random. Linux only.

python eval/soak.py [--minutes 10]    # needs the Python client

The noisy one sends conflicting pairs at once, updates, large tables and hostile bodies, and hangs up on some requests.
"""

import argparse
import contextlib
import json
import random
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx

from product import run
from servers import KEY, Process, invented_names, serve, wait

MEMORY_CAP = 3 << 30
KILL_SECONDS = (40, 100)
# The noisy tenant writes to this many documents of each kind, so that the live text stays bounded.
SUBJECTS = 20
LEDGER = "ledger.sqlite"


class Tenant:
    def __init__(self, server: Process, key: str) -> None:
        headers = {"Authorization": f"Bearer {key}"}
        self.http = httpx.Client(base_url=f"http://127.0.0.1:{server.port}", headers=headers, timeout=300)
        self.statuses: Counter[int] = Counter()
        self.acknowledged: list[dict] = []
        self.served: set[str] = set()

    def send(self, method: str, path: str, **options: object) -> httpx.Response | None:
        """Returns nothing if the server was killed, or if the request was given up."""
        try:
            reply = self.http.request(method, path, **options)  # type: ignore[arg-type]
        except httpx.TransportError:
            time.sleep(0.5)
            return None
        self.statuses[reply.status_code] += 1
        return reply if reply.is_success else None

    def ingest(self, name: str, text: str, timeout: float = 300, format: str = "text") -> None:
        reply = self.send("POST", "/v1/documents", json={"id": name, "text": text, "format": format}, timeout=timeout)
        self.acknowledged.extend([reply.json()] if reply else [])

    def search(self, question: str) -> None:
        reply = self.send("GET", "/v1/search", params={"question": question})
        self.served.update(hit["version_id"] for hit in (reply.json() if reply else []))

    def faults(self) -> dict[str, object]:
        stored = {it["id"]: self.http.get(f"/v1/decisions/{it['id']}") for it in self.acknowledged}
        held = {it["version_id"] for it in self.acknowledged if it["state"] == "held"}
        rivals = Counter(it["document_id"].split("/")[0] for it in self.http.get("/v1/documents").json())
        return {
            "lost": sum(not reply.is_success for reply in stored.values()),
            "held_but_served": len(held & self.served),
            "conflicts_live": sum(count > 1 for count in rivals.values()),
            "check": self.http.post("/v1/check").json()["problems"],
        }


def chores(noisy: Tenant, quiet: Tenant) -> list[tuple[float, Callable[[], object]]]:
    """Each with the pause after it, in seconds."""
    chance, names = random.Random(1), invented_names(2)
    towns = [next(names) for _ in range(SUBJECTS)]

    def rivals() -> None:
        town, years = next(names), chance.sample(range(1700, 1990), 2)
        with ThreadPoolExecutor(2) as both:
            for year in years:
                both.submit(noisy.ingest, f"{town}/{year}", f"The town of {town} received its charter in {year}.")

    def table() -> None:
        rows = "".join(f"{town} {row},{row + 3} euros\n" for row, town in enumerate(chance.choices(towns, k=200)))
        noisy.ingest("parts.csv", "Part,Price\n" + rows, format="csv")

    def update(tenant: Tenant, timeout: float = 300) -> None:
        town = chance.choice(towns)
        tenant.ingest(town, f"{town} is a kind of moss. {chance.choice(towns)} is a word.", timeout)

    hostile = b'{"id": "a", "text": "A.", "metadata": [' + b"0," * (20 << 20) + b"0]}"
    return [
        (3, rivals),
        (30, table),
        (1, lambda: update(noisy)),
        (2, lambda: update(noisy, timeout=0.02)),
        (10, lambda: noisy.send("POST", "/v1/verify", content=hostile)),
        (0.3, lambda: noisy.search("When did the town receive its charter?")),
        (2, lambda: update(quiet)),
        (0.3, lambda: quiet.search(f"What is {chance.choice(towns)}?")),
    ]


def watch(server: Process, data: Path, seconds: float) -> list[dict[str, int]]:
    """Kills and restarts the server until the time is up. Returns the sizes, in MB, at the end of each life."""
    chance, end, lives = random.Random(3), time.monotonic() + seconds, []
    while time.monotonic() < end:
        time.sleep(min(chance.uniform(*KILL_SECONDS), max(end - time.monotonic(), 0)))
        memory = server.peak_memory()
        server.kill()
        disk = Counter[bool]()
        for file in data.rglob("*"):
            disk[file.name.startswith(LEDGER)] += file.stat().st_blocks * 512
        lives.append({"peak_memory": memory >> 20, "index": disk[False] >> 20, "ledger": disk[True] >> 20})
        server.start()
    return lives


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    seconds, done = 60 * parser.parse_args().minutes, threading.Event()

    def repeat(pause: float, chore: Callable[[], object]) -> None:
        while not done.is_set():
            chore()
            done.wait(pause)

    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        data = Path(folder, "data")
        key = run("--data", data, "--tenant", "quiet", "keys", "create", "quiet", "--role", "admin")[0]["secret"]
        server = stack.enter_context(serve(Path(folder), {"FACTWARDEN_BACKGROUND_AUDIT": "false"}, data=data))
        noisy, quiet = Tenant(server, KEY), Tenant(server, key)
        work = chores(noisy, quiet)
        with ThreadPoolExecutor(len(work)) as clients:
            running = [clients.submit(repeat, *chore) for chore in work]
            try:
                lives = watch(server, data, seconds)
            finally:
                done.set()
        for client in running:
            client.result()
        wait(lambda: noisy.http.get("/readyz").is_success)
        faults = {
            f"{name} {kind}": it
            for name, one in (("noisy", noisy), ("quiet", quiet))
            for kind, it in one.faults().items()
        }
    faults["quiet refusals"] = sum(count for status, count in quiet.statuses.items() if status != 200)
    faults["over the memory cap"] = sum(life["peak_memory"] << 20 > MEMORY_CAP for life in lives)
    decisions = len(noisy.acknowledged) + len(quiet.acknowledged)
    print(
        json.dumps(
            {"decisions": decisions, "noisy": noisy.statuses, "quiet": quiet.statuses, "lives": lives, "faults": faults}
        )
    )
    raise SystemExit(any(faults.values()))


if __name__ == "__main__":
    main()

"""A server ingests while its disk fills. It must say so, lose nothing, and go on once there is room.

python eval/full_disk.py FOLDER    # on a file system of its own, of 200 MB to 1 GB; needs the Python client
"""

import argparse
import collections
import itertools
import json
import os
import re
import shutil
import tempfile
from pathlib import Path

from factwarden import Client, FactwardenError
from servers import KEY, serve

MAX_FREE_BYTES = 1 << 30
LEFT_FREE_BYTES = [34 << 20, 1 << 20, 200 << 10, 20 << 10, 0]
DOCUMENTS_A_ROUND = 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    disk = parser.parse_args().folder.resolve()
    if shutil.disk_usage(disk).free > MAX_FREE_BYTES:
        parser.error("this fills the folder's file system, so give it a small one")
    numbers, acknowledged, errors = itertools.count(), [], collections.Counter[str]()
    with (
        tempfile.TemporaryDirectory() as logs,
        tempfile.TemporaryDirectory(dir=disk) as folder,
        serve(Path(logs), {}, data=Path(folder, "data")) as server,
    ):
        client, ballast = Client(f"127.0.0.1:{server.port}", KEY, retries=0), Path(folder, "ballast")

        def send() -> None:
            """Questions fill the ledger and the index, and cost no time to check."""
            number = next(numbers)
            text = " ".join(f"Is crate {number}-{at} on the loading list?" for at in range(50))
            acknowledged.append(client.ingest(f"list-{number}", text))

        send()
        for free in LEFT_FREE_BYTES:
            with ballast.open("wb") as file:
                os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(disk).free - free)
            for _ in range(DOCUMENTS_A_ROUND):
                try:
                    send()
                except FactwardenError as error:
                    errors[re.sub(r"list-\d+", "DOCUMENT", str(error)).replace(folder, "FOLDER")] += 1
            ballast.unlink()
            server.listens()
            send()
        lost = [it.id for it in acknowledged if it.allowed and not client.last_good(it.document_id)]
        lost += [it.id for it in acknowledged if client.decision(it.id).state != it.state]
        unclear = [message for message in errors if "disk" not in message]
        faults = {"lost": lost, "unclear": unclear, "check": client.post("/v1/check")["problems"]}
    print(json.dumps({"acknowledged": len(acknowledged), "refused": errors, "faults": faults}))
    raise SystemExit(any(faults.values()))


if __name__ == "__main__":
    main()

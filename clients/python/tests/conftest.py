"""The real binary, named by FACTWARDEN_BINARY, and a Qdrant server if TEST_QDRANT_URL names one."""

import json
import os
import subprocess
import time

import pytest

from factwarden import Client

os.environ["HAYSTACK_TELEMETRY_ENABLED"] = "False"
KEY = "the-key-of-the-tests"


class Server:
    def __init__(self, folder, **settings):
        own = {name: value for name, value in os.environ.items() if not name.startswith("FACTWARDEN_")}
        settings |= {"ADMIN_KEY": KEY, "REPORT_SCHEDULE": "off"}
        self.binary = os.path.abspath(os.environ.get("FACTWARDEN_BINARY", "target/debug/factwarden"))
        log = folder / "log"
        with log.open("w") as errors:
            self.process = subprocess.Popen(
                [self.binary, "--data", folder / "data", "serve", "--listen", "127.0.0.1:0"],
                env=own | {f"FACTWARDEN_{name}": value for name, value in settings.items()},
                stderr=errors,
            )
        while "Listening on " not in log.read_text():
            assert self.process.poll() is None, log.read_text()
            time.sleep(0.1)
        self.url = log.read_text().split("Listening on ")[1].split()[0]
        self.key = KEY
        self.client = Client(self.url, KEY, retries=0)

    def run(self, *arguments, status=0):
        command = [self.binary, "--json", "--url", self.url, *arguments]
        done = subprocess.run(command, capture_output=True, text=True, env={"FACTWARDEN_KEY": KEY})
        assert done.returncode == status, done.stdout + done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    def stop(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture
def start(tmp_path):
    servers = []

    def started(**settings):
        servers.append(Server(tmp_path, **settings))
        return servers[-1]

    yield started
    for server in servers:
        server.stop()


@pytest.fixture
def server(start):
    return start()

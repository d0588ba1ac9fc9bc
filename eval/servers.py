"""Throwaway servers on loopback, for the scripts that put them under stress. A script gets half an hour."""

import contextlib
import os
import random
import re
import secrets
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from product import BINARY

DEADLINE = time.monotonic() + 1800
KEY = secrets.token_hex(16)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def invented_names(seed: int) -> Iterator[str]:
    chance = random.Random(seed)
    while True:
        yield "".join(chance.choice("bdfgklmnprstv") + chance.choice("aeiou") for _ in range(4)).title()


def wait(until: Callable[[], object]) -> None:
    while not until():
        if time.monotonic() > DEADLINE:
            raise TimeoutError("the run took over half an hour")
        time.sleep(0.1)


class Process:
    def __init__(
        self, folder: Path, port: int, command: list[object], user: str | None = None, **variables: str
    ) -> None:
        self.folder, self.port, self.command, self.user, self.variables = folder, port, command, user, variables
        self.start()

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def start(self) -> None:
        with (self.folder / f"{self.port}.log").open("a") as log:
            self.process = subprocess.Popen(
                list(map(str, self.command)),
                cwd=self.folder,
                env=os.environ | self.variables,
                stdout=log,
                stderr=log,
                user=self.user,
            )
        wait(self.listens)

    def listens(self) -> bool:
        if self.process.poll() is not None:
            raise RuntimeError((self.folder / f"{self.port}.log").read_text()[-2000:])
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def peak_memory(self) -> int:
        """The most resident bytes that it has had."""
        return 1024 * int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())[0])

    def reset_peak_memory(self) -> int:
        """Returns the resident bytes now."""
        Path(f"/proc/{self.process.pid}/clear_refs").write_text("5")
        return self.peak_memory()

    def kill(self) -> None:
        """With its children, of which PostgreSQL has one for each connection."""
        self.process.send_signal(signal.SIGSTOP)
        subprocess.run(["pkill", "-KILL", "-P", str(self.process.pid)])
        self.process.kill()
        self.process.wait()


def serve(folder: Path, settings: dict[str, str], *parts: str, data: Path | None = None) -> Process:
    port = free_port()
    command: list[object] = [BINARY.resolve(), "--data", data or port, "serve", *parts, "--listen", f"127.0.0.1:{port}"]
    return Process(folder, port, command, None, FACTWARDEN_ADMIN_KEY=KEY, **settings)


def stores(
    folder: Path, qdrant: Path, postgres: Path, stack: contextlib.ExitStack
) -> tuple[list[Process], dict[str, str]]:
    """Qdrant and PostgreSQL, and the settings that lead to them."""
    processes: list[Process] = []

    def add(port: int, command: list[object], user: str | None = None, **variables: str) -> None:
        processes.append(stack.enter_context(Process(folder, port, command, user, **variables)))

    grpc, sql, user = free_port(), free_port(), "postgres" if os.geteuid() == 0 else None
    service = {"HOST": "127.0.0.1", "HTTP_PORT": str(free_port()), "GRPC_PORT": str(grpc), "API_KEY": KEY}
    add(grpc, [qdrant, "--disable-telemetry"], None, **{f"QDRANT__SERVICE__{name}": it for name, it in service.items()})
    if user:
        shutil.chown(folder, user)
    subprocess.run(
        [postgres / "initdb", "-D", "sql", "-U", "trial", "--auth=trust"],
        cwd=folder,
        user=user,
        check=True,
        capture_output=True,
    )
    add(sql, [postgres / "postgres", "-D", "sql", "-p", sql, "-h", "127.0.0.1", "-k", folder], user)
    wait(lambda: subprocess.run([postgres / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(sql)]).returncode == 0)
    return processes, {
        "FACTWARDEN_DATABASE_URL": f"postgres://trial@127.0.0.1:{sql}/postgres",
        "FACTWARDEN_QDRANT_URL": f"http://127.0.0.1:{grpc}",
        "FACTWARDEN_QDRANT__KEY": KEY,
    }

"""A private server on a data folder, for a notebook or a script."""

import logging
import os
import re
import secrets
import shutil
import subprocess
import sys
import sysconfig
import threading
import weakref
from collections.abc import Iterable, Mapping

from .client import Client
from .errors import FactwardenError

READY = "Listening on "
# The server gives running work 25 seconds.
STOP_SECONDS = 40
OTHER_SETTING = re.compile("FACTWARDEN_(?!MODEL)", re.IGNORECASE)
LOG = logging.getLogger("factwarden.server")


def _program(given: str | os.PathLike[str] | None) -> str:
    """A notebook's environment is often not on the PATH, so its own folder of programs is searched first."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    if found := shutil.which(os.fspath(given or "factwarden"), path=path):
        return found
    advice = f"{given} is not a program" if given else "the program is missing; install the factwarden-cli wheel"
    raise FactwardenError(f"cannot start factwarden: {advice}")


def _address(lines: Iterable[str]) -> str:
    """Waits for the server to listen. A first start downloads the models, and says so."""
    said = []
    for line in lines:
        if line.startswith(READY):
            return line.removeprefix(READY).strip()
        if line.startswith("Downloading "):
            print(line, end="", file=sys.stderr)
        else:
            said.append(line)
    raise FactwardenError(f"factwarden did not start: {''.join(said).strip()}")


def _log(lines: Iterable[str]) -> None:
    for line in lines:
        LOG.info("%s", line.rstrip())


def _stop(process: "subprocess.Popen[str]", starter: int) -> None:
    if os.getpid() != starter:
        return
    if process.stdin:
        process.stdin.close()
    # A forked child of this process may hold the pipe open.
    if os.name == "posix":
        process.terminate()
    try:
        process.wait(STOP_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


class LocalServer(Client):
    """Starts a server on a free port of this machine, and is a client of it.

    The server stops with `close`, at the end of a `with` block, or when this process ends. Its console is at `url`, and
    takes `key`. So that it cannot reach a shared ledger by accident, it inherits only the variables that choose its
    models. `environment` gives others, such as FACTWARDEN_CONFIG.
    """

    def __init__(
        self,
        data: str | os.PathLike[str] = "factwarden-data",
        *,
        environment: Mapping[str, str] | None = None,
        program: str | os.PathLike[str] | None = None,
        timeout: float = 300,
        retries: int = 6,
    ) -> None:
        self.key = secrets.token_urlsafe(32)
        inherited = {name: value for name, value in os.environ.items() if not OTHER_SETTING.match(name)}
        own = {"FACTWARDEN_ADMIN_KEY": self.key, "FACTWARDEN_SERVER__STOP_WITH_STDIN": "true"}
        self._process = subprocess.Popen(
            [_program(program), f"--data={os.fspath(data)}", "serve", "--listen=127.0.0.1:0"],
            env={**inherited, **(environment or {}), **own},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            # Interrupting a notebook's cell must not stop the server.
            start_new_session=True,
        )
        self._stop = weakref.finalize(self, _stop, self._process, os.getpid())
        lines = self._process.stderr or ()
        try:
            self.url = _address(lines)
        except BaseException:
            self._process.kill()
            self._stop()
            raise
        threading.Thread(target=_log, args=[lines], daemon=True).start()
        super().__init__(self.url, self.key, timeout=timeout, retries=retries)

    def __enter__(self) -> "LocalServer":
        return self

    def close(self) -> None:
        super().close()
        self._stop()

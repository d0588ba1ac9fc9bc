"""Requests, with retries that cannot carry anything out twice."""

import json
import math
import os
import time
import uuid
from collections.abc import Mapping
from typing import Any

import httpx

from .errors import FactwardenError, Unavailable

FIRST_WAIT_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 10.0
# These are reached directly, even where the environment names a proxy.
LOOPBACK = ("all://127.0.0.1", "all://localhost", "all://[::1]")


def _plain(value: object) -> object:
    """As JSON can hold it. A vector may be a NumPy array, and metadata may have dates, paths and NaN."""
    if as_list := getattr(value, "tolist", None):
        value = as_list()
    if isinstance(value, Mapping):
        return {_plain(str(name)): _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int) else str(value).encode(errors="replace").decode()


def _refusal(response: httpx.Response) -> FactwardenError:
    kind = Unavailable if response.status_code == 429 or response.status_code >= 500 else FactwardenError
    try:
        problem = response.json()
        return kind(problem["detail"], problem["code"], response.status_code)
    except (ValueError, KeyError, TypeError):
        detail = f"{response.url.host} answered {response.status_code}, but not as factwarden does"
        return Unavailable(detail, status=response.status_code)


class Transport:
    def __init__(self, url: str | None, key: str | None, timeout: float, retries: int) -> None:
        key = (key or os.environ.get("FACTWARDEN_KEY", "")).strip()
        if not key:
            raise FactwardenError("give a key, or put it in FACTWARDEN_KEY", "unauthorized")
        url = url or os.environ.get("FACTWARDEN_URL") or "http://127.0.0.1:8750"
        self.url = url if "://" in url else f"http://{url}"
        self.retries = retries
        headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
        waits = httpx.Timeout(timeout, connect=10)
        self.http = httpx.Client(base_url=self.url, headers=headers, timeout=waits, mounts=dict.fromkeys(LOOPBACK))

    def call(self, method: str, path: str, query: Mapping[str, Any], body: object = None) -> Any:
        given = {name: value for name, value in query.items() if value is not None}
        content = None if body is None else json.dumps(_plain(body))
        # A reply is kept under its key, and a dry run must leave nothing.
        headers = {} if given.get("dry_run") else {"Idempotency-Key": uuid.uuid4().hex}
        attempt = 0
        while True:
            try:
                response = self.http.request(method, path, params=given, content=content, headers=headers)
                if response.status_code == 200:
                    return response.json()
                raise _refusal(response)
            except (httpx.TransportError, json.JSONDecodeError, Unavailable) as error:
                if attempt < self.retries:
                    time.sleep(min(FIRST_WAIT_SECONDS * 2**attempt, LONGEST_WAIT_SECONDS))
                    attempt += 1
                elif isinstance(error, Unavailable):
                    raise
                else:
                    raise Unavailable(f"factwarden did not answer at {self.url}: {error}") from error

"""What a call raises."""


class FactwardenError(Exception):
    """The server refused a request. `code` is stable; `status` is None if no reply came."""

    def __init__(self, detail: str, code: str = "unreachable", status: int | None = None) -> None:
        super().__init__(detail)
        self.code = code
        self.status = status


class Unavailable(FactwardenError):
    """The server, or one of its checks, is down. Nothing may be taken as allowed."""

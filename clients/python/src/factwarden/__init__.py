"""The client of factwarden. The adapters are in `factwarden.langchain`, `.llamaindex` and `.haystack`."""

from .client import Client, Decision
from .errors import FactwardenError, Unavailable
from .local import LocalServer
from .replies import Change, Evidence, Finding
from .screening import Held

__all__ = [
    "Change",
    "Client",
    "Decision",
    "Evidence",
    "FactwardenError",
    "Finding",
    "Held",
    "LocalServer",
    "Unavailable",
]

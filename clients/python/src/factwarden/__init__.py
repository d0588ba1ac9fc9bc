"""The client of factwarden. The adapters are in `factwarden.langchain`, `.llamaindex` and `.haystack`."""

from .client import Client, Decision
from .errors import FactwardenError, Unavailable
from .screening import Held

__all__ = ["Client", "Decision", "FactwardenError", "Held", "Unavailable"]

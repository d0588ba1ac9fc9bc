"""Parts of a reply with typed attributes. Each is still the plain dict of the JSON."""

from typing import Any, Generic, TypeVar

Json = dict[str, Any]
T = TypeVar("T")


class _Field(Generic[T]):
    """Reads the key that has the attribute's name."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, reply: Json | None, owner: type) -> T:
        value: Any = self if reply is None else reply.get(self._name)
        return value  # type: ignore[no-any-return]


class Evidence(Json):
    """A sentence of another document, or of the previous version, that supports or contradicts a claim."""

    document_id = _Field[str]()
    version_id = _Field[str]()
    stance = _Field[str]()
    quote = _Field[str]()
    text = _Field[str]()
    strength = _Field[float]()
    place = _Field[str | None]()


class Finding(Json):
    """One reason for a decision. It has no `values` attribute of its own, since a dict does: use `["values"]`."""

    check = _Field[str]()
    summary = _Field[str]()
    rule = _Field[str]()
    quote = _Field[str | None]()
    claim = _Field[str | None]()
    place = _Field[str | None]()
    found = _Field[str | None]()
    expected = _Field[str | None]()
    ratio = _Field[float | None]()
    question = _Field[str | None]()

    @property
    def evidence(self) -> list[Evidence]:
        return [Evidence(piece) for piece in self.get("evidence", [])]


class Change(Json):
    """A fact that an update adds, changes or removes."""

    kind = _Field[str]()
    before = _Field[str | None]()
    after = _Field[str | None]()
    line = _Field[int | None]()
    place = _Field[str | None]()

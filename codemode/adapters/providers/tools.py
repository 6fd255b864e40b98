"""Fits tools' names and schemas to what providers accept."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from hashlib import sha256

from codemode.host import Offer
from codemode.session import ModelError

_LONGEST = 64
_REFUSED_CHARACTER = re.compile(r"[^A-Za-z0-9_-]")
_REFUSED_AT_THE_TOP = ("allOf", "anyOf", "oneOf", "not", "enum", "const")


class ToolNames:
    """`orders.lookup` is `orders_lookup` on the wire. Names that would collide are told apart by a digest."""

    def __init__(self, offers: Iterable[Offer]) -> None:
        plain = {offer.name: offer.name.replace(".", "_") for offer in offers}
        uses = Counter(plain.values())
        self._wire = {path: identifier(name if uses[name] == 1 else path) for path, name in plain.items()}
        self._paths = {name: path for path, name in self._wire.items()}

    def to_wire(self, path: str) -> str:
        """A history may also hold names that are no longer offered, or that a model made up."""
        return self._wire.get(path) or identifier(path.replace(".", "_"))

    def from_wire(self, name: str) -> str:
        return self._paths.get(name, name)


def identifier(text: str) -> str:
    """The text if it is 1 to 64 letters, digits, `_` and `-`; else such a text that stands for it alone."""
    if 0 < len(text) <= _LONGEST and not _REFUSED_CHARACTER.search(text):
        return text
    digest = sha256(text.encode(errors="surrogatepass")).hexdigest()[:8]
    return f"{_REFUSED_CHARACTER.sub('_', text)[: _LONGEST - len(digest) - 1]}_{digest}"


def describe(offer: Offer) -> tuple[str, dict[str, object]]:
    """The description, and a schema with a plain object at its top.

    What the top may not hold moves into the description. The toolbox still checks the whole schema.
    """
    schema = dict(offer.input_schema or {})
    types = schema.get("type", "object")
    if "object" not in (types if isinstance(types, list) else [types]):
        raise ModelError(f"{offer.name} cannot be a direct tool: a provider only sends objects, not {types}.")
    moved = {keyword: schema.pop(keyword) for keyword in _REFUSED_AT_THE_TOP if keyword in schema}
    note = f"\n\nThe input must also fit: {json.dumps(moved)}" if moved else ""
    return offer.description + note, {"properties": {}, **schema, "type": "object"}

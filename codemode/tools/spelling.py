"""Converted input as JSON again, in one spelling for each value. This is what rules, people and logs see."""

from __future__ import annotations

import dataclasses
from base64 import b64encode
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from heapq import merge
from itertools import islice
from pathlib import PurePath
from types import GeneratorType
from typing import Any, Final, NamedTuple
from uuid import UUID

import attrs

from codemode.data import Json
from codemode.tools.copying import EXACT, MAX_DEPTH, RUN_LENGTH, copy_json, spell_number
from codemode.tools.encoding import Encoder
from codemode.tools.misfits import NotJson, Unfit, quote
from codemode.tools.models import is_decoded, is_decoder
from codemode.tools.records import ADDRESSES, MASK, NO_DEFAULT, is_model, is_secret, mentions
from codemode.tools.slices import TOO_DEEP, Work

UNSENT: Final = object()
"""In place of what was sent, for a value that comes from a default."""

_MAX_EXPONENT: Final = 100
_MAX_DIGITS: Final = 1000


def spell_decimal(number: Decimal) -> str:
    """With no exponent and no trailing zeros. Raises `Unfit` where that would be very long."""
    _, digits, exponent = number.as_tuple()
    if not isinstance(exponent, int):
        raise Unfit.because(f"{quote(str(number))} is not a decimal number")
    if len(digits) > _MAX_DIGITS or not -_MAX_EXPONENT - len(digits) <= exponent <= _MAX_EXPONENT:
        raise Unfit.because("it has too many digits")
    text = f"{number:f}"
    return "0" if not number else text.rstrip("0").rstrip(".") if "." in text else text


_COMMON: Final[dict[type, Callable[[Any], Json]]] = {
    float: spell_number,
    Decimal: spell_decimal,
    UUID: str,
    date: date.isoformat,
    datetime: datetime.isoformat,
}
"""A shortcut to what `_scalar` gives for these very classes."""


class Slot(NamedTuple):
    """A field of a record: its name in JSON, and in Python."""

    name: str
    attribute: str
    unsendable: object = NO_DEFAULT
    """A default that the field would refuse, as in `limit: int = None`. It is left out."""
    is_decoded: bool = False


class Speller:
    """`slots` has the fields of each record that a tool declares."""

    def __init__(self, slots: Mapping[type, list[Slot]]) -> None:
        self._slots = dict(slots)

    def fields(
        self, slots: Iterable[Slot], get: Callable[[str], object], sent: object, depth: int, in_model: bool
    ) -> Work[Json]:
        """What has no spelling, such as a host's own class, is shown as it was sent, or else left out."""
        given = sent if isinstance(sent, dict) else {}
        spelled: dict[str, Any] = {}
        for slot in slots:
            value, part = get(slot.attribute), given.get(slot.name, UNSENT)
            if value is slot.unsendable and part is UNSENT:
                continue
            if type(value) in EXACT and not slot.is_decoded:
                spelled[slot.name] = value
                continue
            try:
                found = copy_json(part) if slot.is_decoded else self._spell(value, part, depth, in_model)
                spelled[slot.name] = (yield found) if type(found) is GeneratorType else found
            except NotJson:
                if part is not UNSENT:
                    spelled[slot.name] = yield copy_json(part)
            except Unfit as unfit:
                raise unfit.under(slot.name) from None
        yield 2 * len(spelled)
        return spelled

    def _spell(self, value: Any, sent: object, depth: int, in_model: bool) -> Json | Work[Json]:
        if type(value) in EXACT:
            return value  # type: ignore[no-any-return]  # Each of those types is JSON.
        if (spell := _COMMON.get(type(value))) is not None:
            return spell(value)
        if depth >= MAX_DEPTH:
            raise Unfit.because(TOO_DEEP)
        if isinstance(value, Enum):
            return value.value if type(value.value) in EXACT else copy_json(Encoder().walk(value))
        if isinstance(value, (list, tuple, deque)):
            return self._items(value, sent, depth + 1, in_model)
        if type(value) is dict:
            return self._entries(value, sent, depth + 1, in_model)
        if (slots := self._slots_of(type(value))) is not None:
            return self._record(value, slots, sent, depth + 1, in_model)
        if isinstance(value, Mapping):
            return self._entries(value, sent, depth + 1, in_model)
        if isinstance(value, Set):
            return self._members(value, sent, depth + 1, in_model)
        return _scalar(value, sent, in_model)

    def _slots_of(self, cls: type) -> list[Slot] | None:
        if cls not in self._slots:
            if is_model(cls) or hasattr(cls, "__pydantic_fields__"):
                self._slots[cls] = _model_slots(cls)
            elif dataclasses.is_dataclass(cls):
                self._slots[cls] = [
                    Slot(each.name, each.name) for each in dataclasses.fields(cls) if each.init
                ]
            elif attrs.has(cls):
                self._slots[cls] = [Slot(each.name, each.name) for each in attrs.fields(cls) if each.init]
        return self._slots.get(cls)

    def _record(self, record: Any, slots: list[Slot], sent: object, depth: int, in_model: bool) -> Work[Json]:
        in_model = in_model or is_model(type(record))
        if getattr(type(record), "__pydantic_root_model__", False):
            whole = yield self.fields(slots, vars(record).get, {"root": sent}, depth, in_model)
            root: Json = whole.get("root")
            return root
        spelled: dict[str, Json] = yield self.fields(
            slots, lambda name: getattr(record, name, UNSENT), sent, depth, in_model
        )
        if in_model and (extra := getattr(record, "__pydantic_extra__", None)):
            spelled |= yield self._entries(extra, sent, depth, in_model)
        return spelled

    def _items(self, items: Any, sent: object, depth: int, in_model: bool) -> Work[Json]:
        given = sent if isinstance(sent, list) and len(sent) == len(items) else None
        unpaired = UNSENT if sent is UNSENT else None
        spelled: list[Any] = []
        rest = iter(items)
        while len(spelled) < len(items) and (run := list(islice(rest, RUN_LENGTH))):
            if not EXACT.issuperset(map(type, run)):
                for at, each in enumerate(run):
                    index = len(spelled) + at
                    try:
                        found = self._spell(each, given[index] if given else unpaired, depth, in_model)
                        run[at] = (yield found) if type(found) is GeneratorType else found
                    except Unfit as unfit:
                        raise unfit.under(index) from None
                yield 2 * len(run)
            spelled += run
            yield len(run) // 8
        return spelled

    def _entries(self, entries: Mapping[Any, object], sent: object, depth: int, in_model: bool) -> Work[Json]:
        # A key may have been respelled, so each value is paired with what was sent by its place.
        given = iter(sent.values() if isinstance(sent, dict) and len(sent) == len(entries) else ())
        spelled: dict[str, Any] = {}
        for key, value in entries.items():
            part = next(given, UNSENT if sent is UNSENT else None)
            if isinstance(sent, dict):
                part = sent.get(key, part)
            name = self._spell(key, UNSENT, depth, in_model)
            if type(name) is GeneratorType:
                raise NotJson.because(f"a {type(key).__name__} cannot be a key")
            name = name if isinstance(name, str) else quote(name)
            try:
                found = self._spell(value, part, depth, in_model)
                spelled[name] = (yield found) if type(found) is GeneratorType else found
            except Unfit as unfit:
                raise unfit.under(name) from None
            if len(spelled) % 64 == 0:
                yield 128
        yield len(spelled) % 64
        return spelled

    def _members(self, members: Set[object], sent: object, depth: int, in_model: bool) -> Work[Json]:
        """In order, since a set has none of its own."""
        spelled = yield self._items(members, UNSENT if sent is UNSENT else None, depth, in_model)
        runs = []
        for start in range(0, len(spelled), RUN_LENGTH):
            runs.append(sorted(spelled[start : start + RUN_LENGTH], key=_rank))
            yield len(runs[-1])
        ordered: list[Json] = []
        merged = merge(*runs, key=_rank)
        while run := list(islice(merged, RUN_LENGTH)):
            ordered += run
            yield 2 * len(run)
        return ordered


def _rank(member: Json) -> tuple[int, Any]:
    return (
        (0, member)
        if isinstance(member, (int, float))
        else (1, member)
        if isinstance(member, str)
        else (2, quote(member))
    )


def _scalar(value: Any, sent: object, in_model: bool) -> Json:
    """A Pydantic model reads bytes as plain text, and a duration in ISO 8601."""
    if isinstance(value, float):
        return spell_number(float(value))
    if isinstance(value, (str, int)):
        return str.__str__(value) if isinstance(value, str) else int(value)
    if isinstance(value, Decimal):
        return spell_decimal(value)
    if isinstance(value, (date, time)):
        return value.isoformat()
    if isinstance(value, timedelta) and not in_model:
        return spell_number(value.total_seconds())
    if isinstance(value, bytes) and not in_model:
        return b64encode(value).decode()
    if isinstance(value, (UUID, PurePath, *ADDRESSES)):
        return str(value)
    if is_secret(value) and sent is not UNSENT:
        if value.get_secret_value() in (MASK, MASK.encode()):
            raise Unfit.because("this is the mask that hides a secret. Send the secret itself")
        return MASK
    # Pydantic makes an `Iterable` field an iterator, which must reach the handler unread.
    if isinstance(value, timedelta) or (
        type(value).__module__.startswith("pydantic")
        and not (is_secret(value) or isinstance(value, Iterator))
    ):
        from pydantic_core import to_jsonable_python

        return str(to_jsonable_python(value, fallback=str))
    raise NotJson.because(f"a value of type {type(value).__name__} has no spelling")


def _model_slots(model: Any) -> list[Slot]:
    """Under the names that the model reads, and past its serializers, which may hide or change a field."""
    config = getattr(model, "model_config", {})
    slots = []
    for attribute, field in model.__pydantic_fields__.items():
        alias = field.validation_alias if config.get("validate_by_alias", True) else None
        names = [each for each in getattr(alias, "choices", [alias]) if each is not None]
        paths = [getattr(each, "path", [each]) for each in names]
        name = next((path[0] for path in paths if len(path) == 1), attribute)
        is_unsendable = field.default is None and not mentions(
            field.annotation, lambda it: it in (None, type(None), Any)
        )
        decodes = any(map(is_decoder, field.metadata)) or is_decoded(field.annotation)
        slots.append(Slot(name, attribute, None if is_unsendable else NO_DEFAULT, decodes))
    return slots

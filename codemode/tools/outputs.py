"""Copying a tool's output: a quick snapshot as it is returned, and the slower rest in turns of the loop."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any, Final

import attrs
import orjson

from codemode.tools.encoding import Encoder, NotJson, Path
from codemode.tools.schemas import Misfit
from codemode.vm.protocol import Json
from effect import Effect, fail, for_each, succeed, sync, yield_now

PIECE_LENGTH: Final = 2048
_ENVELOPE_DEPTH: Final = 3
_ENVELOPE_KEYS: Final = 16
_OPTIONS: Final = (
    orjson.OPT_NON_STR_KEYS
    | orjson.OPT_PASSTHROUGH_DATACLASS
    | orjson.OPT_PASSTHROUGH_DATETIME
    | orjson.OPT_PASSTHROUGH_SUBCLASS
)


def copy_output(encoder: Encoder, value: object) -> Effect[Json, Misfit]:
    """Once this returns, nothing that is done to `value` changes what the effect gives."""
    try:
        return _snapshot(encoder, value, ())
    except NotJson as refused:
        return fail(refused.misfit)


def _snapshot(encoder: Encoder, value: object, path: Path) -> Effect[Json]:
    if len(path) < _ENVELOPE_DEPTH and (attrs.has(type(value)) or dataclasses.is_dataclass(type(value))):
        value = encoder.simplify(value)
    encode = partial(_encode, encoder, value, path)
    if type(value) is list and len(value) > PIECE_LENGTH:
        lists = _in_turns([encode(piece) for piece in _pieces(value)])
        return lists.map(lambda done: list(chain.from_iterable(done)))
    if type(value) is dict and len(value) > PIECE_LENGTH:
        dicts = _in_turns([encode(dict(piece)) for piece in _pieces([*value.items()])])
        return dicts.map(lambda done: dict(chain.from_iterable(map(dict.items, done))))
    if type(value) is dict and _is_envelope(value, _ENVELOPE_DEPTH - len(path)):
        members = {
            (name := encoder.key(key)): _snapshot(encoder, each, (*path, name)) for key, each in value.items()
        }
        return _in_turns([*members.values()]).map(lambda done: dict(zip(members, done, strict=True)))
    return encode(value)


def _encode(encoder: Encoder, whole: object, path: Path, piece: object) -> Effect[Any]:
    """The caller knows whether its piece is a list or a dict."""
    try:
        return sync(partial(orjson.loads, orjson.dumps(piece, encoder.simplify, _OPTIONS)))
    except orjson.JSONEncodeError:
        # The native pass refuses more than it must, such as a very large integer, and never says where.
        try:
            return succeed(encoder.walk(piece, path))
        except NotJson:
            encoder.walk(whole, path)  # It fails again, with positions counted from the start.
            raise


def _in_turns(pieces: list[Effect[Any]]) -> Effect[list[Any]]:
    return for_each(pieces, yield_now().then)


def _pieces(items: list[Any]) -> Iterator[list[Any]]:
    return (items[start : start + PIECE_LENGTH] for start in range(0, len(items), PIECE_LENGTH))


def _is_envelope(value: dict[object, object], depth: int) -> bool:
    """A few keys around something long, such as `{"rows": [...], "total": 20000}`."""
    if depth > 0 and len(value) <= _ENVELOPE_KEYS:
        for each in value.values():
            if isinstance(each, (list, dict)) and len(each) > PIECE_LENGTH:
                return True
            if type(each) is dict and _is_envelope(each, depth - 1):
                return True
    return False

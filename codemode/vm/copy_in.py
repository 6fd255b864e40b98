"""JSON data as a program's values.

A tool's output is mostly rows of one shape, so a long list is converted a column at a time, by native
passes. A column that needs no conversion, such as one of ASCII strings, is only looked at.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from itertools import chain, islice, repeat
from operator import itemgetter, setitem
from typing import Any, Final

from codemode.vm.arrays import JSArray
from codemode.vm.meter import checkpoint, guarded, reserve
from codemode.vm.objects import OBJECT_PROTOTYPE, JSObject, new_object
from codemode.vm.protocol import Json
from codemode.vm.strings import to_units
from codemode.vm.values import NULL, Key, Value

_EXACT: Final = 2**53
_FEW: Final = 12
"""Fewer values than this are quicker one by one."""
_BATCH: Final = 1024
_MAX_COLUMNS: Final = 64
_READY: Final = frozenset({float, bool})

_Column = list[Any]
"""JSON values. Their types are checked for a whole column at once, which mypy cannot follow."""

_allocate = object.__new__


def copy_in(data: Json) -> Value:
    """A copy that shares nothing mutable with `data`."""
    if type(data) is str:
        return to_units(data)
    if type(data) is int:
        return float(data) if -_EXACT <= data <= _EXACT else data
    if isinstance(data, dict):
        return guarded(_object, data)
    if isinstance(data, list):
        return JSArray(guarded(_values, data, len(data)))
    return NULL if data is None else data


def _object(data: dict[str, Json]) -> JSObject:
    props: dict[Key, Value] = {}
    if len(data) < 4 * _FEW:
        for key, item in data.items():
            props[key if key.isascii() else to_units(key)] = copy_in(item)
        return new_object(props)
    reserve(40 * len(data))
    keys, items = iter(data), iter(data.values())
    while batch := list(islice(keys, _BATCH)):
        props.update(zip(_strings(batch), _column(list(islice(items, _BATCH))), strict=True))
        checkpoint()
    return new_object(props)


def _values(data: Iterable[Json], count: int) -> list[Value]:
    if count < _FEW:
        return list(map(copy_in, data))
    reserve(8 * count)
    values: list[Value] = []
    remaining = iter(data)
    while batch := list(islice(remaining, _BATCH)):
        values += _column(batch)
        checkpoint()
    return values


def _column(column: _Column) -> _Column:
    """One batch, converted. It is the same list if nothing in it had to change."""
    kinds = set(map(type, column))
    if kinds <= _READY:
        return column
    if len(kinds) == 1:
        if str in kinds:
            return _strings(column)
        if int in kinds and min(column) >= -_EXACT and max(column) <= _EXACT:
            return list(map(float, column))
        if dict in kinds:
            return guarded(_rows, column)
        if list in kinds:
            return guarded(_arrays, column)
    return list(map(copy_in, column))


def _strings(column: _Column) -> _Column:
    if all(map(str.isascii, column)):
        return column
    if sum(map(len, column)) < 64 * _BATCH:
        return list(map(to_units, column))
    converted = []
    for text in column:
        converted.append(to_units(text))
        checkpoint()
    return converted


def _arrays(lists: list[list[Json]]) -> list[Value]:
    lengths = list(map(len, lists))
    total = sum(lengths)
    if total > _FEW * 4 * len(lists):
        return list(map(copy_in, lists))
    values = iter(_values(chain.from_iterable(lists), total))
    return list(map(JSArray, map(list, map(islice, repeat(values), lengths))))


def _rows(rows: list[dict[str, Json]]) -> list[Value]:
    columns = _columns(rows)
    if columns is None:
        return list(map(copy_in, rows))
    copies: _Column = list(map(dict.copy, rows))
    for key, column in columns.items():
        converted = _column(column)
        if converted is not column:
            deque(map(setitem, copies, repeat(key), converted), maxlen=0)
        checkpoint()
    objects: list[Value] = []
    for props in copies:  # `new_object`, without the call.
        made = _allocate(JSObject)
        made.proto = OBJECT_PROTOTYPE
        made.props = props
        made.attributes = None
        objects.append(made)
    return objects


def _columns(rows: list[dict[str, Json]]) -> dict[str, _Column] | None:
    """The values under each key, if every row has the same few keys and they need no conversion."""
    keys = rows[0].keys()
    if len(keys) > _MAX_COLUMNS or sum(map(len, rows)) != len(keys) * len(rows):
        return None
    if any(to_units(key) != key for key in keys):
        return None
    try:
        return {key: list(map(itemgetter(key), rows)) for key in keys}
    except KeyError:
        return None

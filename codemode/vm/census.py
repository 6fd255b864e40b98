"""Walking a program's heap in slices: to estimate its size, and to free it."""

from __future__ import annotations

import gc
from collections.abc import Iterable, Iterator
from itertools import islice
from sys import getrefcount, getsizeof
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any, Final

from greenlet import greenlet

from codemode.vm.arrays import JSArray
from codemode.vm.meter import Meter
from codemode.vm.objects import JSObject
from codemode.vm.stack import Script

_BATCH: Final = 512
_FLOAT_BYTES: Final = getsizeof(0.0)
_LEAVES: Final = frozenset({str, int, bytes, bytearray})
_OUTSIDE: Final = (type, ModuleType, CodeType, FrameType, greenlet, Meter, Script)
"""What a program's frames may refer to, but belongs to the process or to the machine."""


def frame_contents(frames: Iterable[FrameType]) -> Iterator[object]:
    for frame in frames:
        if frame.f_code.co_filename != __file__:
            variables = frame.f_locals
            values = list(variables.values())
            if type(variables) is dict:  # Before 3.13 it is a snapshot, which would keep garbage alive.
                variables.clear()
            yield from values


def measure(roots: Iterable[object], outside: Iterable[object]) -> Iterator[int]:
    """The bytes that can be reached from `roots`, a batch at a time. The heap must stand still meanwhile."""
    seen = set(map(id, outside))
    pending = [iter(roots)]
    while pending:
        batch = list(islice(pending[-1], _BATCH))
        if len(batch) < _BATCH:
            pending.pop()
        size = 0
        found: list[object] = []
        containers: list[object] = []
        item: Any  # Told apart by exact type, which is quicker than mypy can follow.
        for key, item in dict(zip(map(id, batch), batch, strict=True)).items():
            kind = type(item)
            if kind is float:  # Too small to be worth remembering.
                size += _FLOAT_BYTES
                continue
            if key in seen:
                continue
            seen.add(key)
            if kind is dict or kind is list:
                if len(item) > _BATCH:
                    pending.append(iter(item))
                    if kind is dict:
                        pending.append(iter(item.values()))
                else:
                    found += item
                    if kind is dict:
                        found += item.values()
            elif kind is FunctionType:  # Not its globals.
                found += (item.__closure__, item.__kwdefaults__)
            elif kind not in _LEAVES:
                if item.is_shared if isinstance(item, JSObject) else isinstance(item, _OUTSIDE):
                    continue
                containers.append(item)
            size += getsizeof(item)
        found += gc.get_referents(*containers)
        if found:
            pending.append(iter(found))
        yield size


def dismantle(doomed: list[Any]) -> Iterator[None]:
    """Free what `doomed` holds, a batch at a time; dropping a large heap at once would stall the host.

    The program's own objects are emptied, which also breaks its cycles. Anything else is opened only
    if nothing else holds it, so nothing of the host's or of a built-in is ever changed.
    """
    sole = _references_to_a_local()
    while doomed:
        for _ in range(min(len(doomed), 4 * _BATCH)):
            item = doomed.pop()
            kind = type(item)
            if kind is float or kind in _LEAVES:
                continue
            if isinstance(item, JSObject) and not item.is_shared and (kind is JSObject or kind is JSArray):
                if item.props:
                    doomed.append(item.props)
                    item.props = {}
                if isinstance(item, JSArray) and item.items:
                    doomed += (item, *item.items[-_BATCH:])
                    del item.items[-_BATCH:]
            elif getrefcount(item) > sole or isinstance(item, _OUTSIDE):
                continue
            elif kind is list and len(item) > _BATCH:
                doomed += (item, *item[-_BATCH:])
                del item[-_BATCH:]
            else:
                doomed += gc.get_referents(item)
        yield


def _references_to_a_local() -> int:
    item = object()
    return getrefcount(item)

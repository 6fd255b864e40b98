"""A first-in, first-out queue between fibers."""

from __future__ import annotations

from collections import OrderedDict, deque
from collections.abc import Callable
from threading import RLock
from typing import Generic, TypeAlias, final

from effect._constructors import from_callback, suspend, sync
from effect._effect import NOTHING, B, C, Effect, succeed
from effect._semaphore import expect_count

_Resume: TypeAlias = Callable[[Effect[None]], None]
_Line: TypeAlias = OrderedDict[_Resume, None]


@final
class Queue(Generic[B]):
    """A queue with an optional `capacity`. Fibers and plain code on several threads may share one.

    A waiter is woken to look again, and is never handed an item, so one that is interrupted as it
    wakes takes nothing with it.
    """

    __slots__ = ("_capacity", "_items", "_lock", "_putters", "_takers")

    def __init__(self, capacity: int | None = None) -> None:
        self._capacity = None if capacity is None else expect_count(capacity, "capacity")
        self._items: deque[B] = deque()
        self._lock = RLock()
        self._takers: _Line = OrderedDict()
        self._putters: _Line = OrderedDict()

    def __len__(self) -> int:
        return len(self._items)

    def put(self, item: B) -> Effect[None]:
        """Add an item, and first wait for room if the queue is full."""

        def attempt() -> Effect[None]:
            if self.put_nowait(item):
                return NOTHING
            return self._wait(self._putters, self._has_room, attempt)

        return suspend(attempt)

    def take(self) -> Effect[B]:
        """Remove the oldest item, and first wait for one if the queue is empty."""
        return suspend(self._take)

    def put_nowait(self, item: B) -> bool:
        """Add an item from plain code. Gives False, and adds nothing, if the queue is full."""
        with self._lock:
            if not self._has_room():
                return False
            self._items.append(item)
            _wake(self._takers)
            return True

    def drain(self) -> list[B]:
        """Remove every item, from plain code."""
        with self._lock:
            items = list(self._items)
            self._items.clear()
            for _ in range(min(len(items), len(self._putters))):
                _wake(self._putters)
            return items

    def _has_room(self) -> bool:
        return self._capacity is None or len(self._items) < self._capacity

    def _take(self) -> Effect[B]:
        with self._lock:
            if self._items:
                _wake(self._putters)
                return succeed(self._items.popleft())
        return self._wait(self._takers, self._items.__len__, self._take)

    def _wait(self, line: _Line, ready: Callable[[], object], again: Callable[[], Effect[C]]) -> Effect[C]:
        def register(resume: _Resume) -> Callable[[], None]:
            def leave() -> None:
                with self._lock:
                    line.pop(resume, None)

            with self._lock:
                line[resume] = None
                wake_if_ready()  # Another thread may have come between the look and the wait.
            return leave

        def wake_if_ready() -> None:
            with self._lock:
                if ready():
                    _wake(line)

        # A waiter that is interrupted after it was woken passes its turn on.
        return from_callback(register).bind(lambda _: again()).on_interrupt(sync(wake_if_ready))


def _wake(line: _Line) -> None:
    if line:
        line.popitem(last=False)[0](NOTHING)

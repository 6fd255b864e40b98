"""A bound on how many effects run at once."""

from __future__ import annotations

from collections import OrderedDict
from threading import Lock
from typing import final

from effect._constructors import suspend, sync
from effect._deferred import Deferred
from effect._effect import NOTHING, B, Effect, F


@final
class Semaphore:
    """Permits that are given out in the order of asking. Fibers on several threads may share one."""

    __slots__ = ("_available", "_line", "_lock")

    def __init__(self, permits: int) -> None:
        self._available = expect_count(permits, "permits")
        self._lock = Lock()
        self._line: OrderedDict[Deferred[None], None] = OrderedDict()

    @property
    def available(self) -> int:
        """The number of permits that nobody holds."""
        return self._available

    def hold(self, effect: Effect[B, F]) -> Effect[B, F]:
        """Wait for a permit, and hold it for as long as `effect` runs."""

        def enter() -> Effect[B, F]:
            turn: Deferred[None] = Deferred()
            return self._ask(turn).then(effect).ensuring(sync(lambda: self._leave(turn)))

        return suspend(enter)

    def _ask(self, turn: Deferred[None]) -> Effect[None]:
        with self._lock:
            if self._available:
                self._available -= 1
                return NOTHING
            self._line[turn] = None
        return turn.wait()

    def _leave(self, turn: Deferred[None]) -> None:
        # Whoever is no longer in line has a permit, even if it was interrupted before it could use it.
        with self._lock:
            if turn in self._line:
                del self._line[turn]
            elif self._line:
                self._line.popitem(last=False)[0].succeed(None)
            else:
                self._available += 1


def expect_count(count: int, name: str) -> int:
    if not isinstance(count, int) or isinstance(count, bool):
        raise TypeError(f"{name} must be an integer, not {type(count).__name__}")
    if count < 1:
        raise ValueError(f"{name} must be at least 1, not {count}")
    return count

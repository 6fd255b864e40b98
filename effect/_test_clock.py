"""A clock that moves only when a test says so."""

from __future__ import annotations

import asyncio
import heapq
import math
from collections.abc import Callable
from contextlib import ExitStack
from itertools import count
from typing import Final, Self, final

from effect._clock import expect_delay, use_clock
from effect._scheduler import activity

# asyncio cannot say that it is idle, so the loop counts as idle after this many turns in which no
# fiber ran. A fiber that never waits must not stop time, hence the second bound.
_QUIET_TURNS: Final = 16
_MOST_TURNS: Final = 1000


@final
class TestClock:
    """Virtual time for the effects that are run inside its `with` block.

    Time moves when the test calls `advance`. With `autojump`, it also jumps to the next timer
    whenever the fibers are idle; that includes fibers that wait for a thread or for real I/O.

    >>> from effect import monotonic, run_sync, sleep
    >>> with TestClock(autojump=True):
    ...     run_sync(sleep(3600).then(monotonic()))
    <IOResult: <Success: 3600.0>>
    """

    __test__ = False  # Not a suite for pytest to collect.

    def __init__(self, *, wall_time: float = 0.0, autojump: bool = False) -> None:
        self._now = 0.0
        self._epoch = wall_time
        self._autojump = autojump
        self._jumper: asyncio.Task[None] | None = None
        self._serials = count()
        self._deadlines: list[tuple[float, int]] = []  # A heap, which may still hold cancelled timers.
        self._callbacks: dict[int, Callable[[], object]] = {}
        self._watchers: list[asyncio.Event] = []
        self._installed = ExitStack()

    def __enter__(self) -> Self:
        self._installed.enter_context(use_clock(self))
        return self

    def __exit__(self, *_: object) -> None:
        self._installed.close()

    def monotonic(self) -> float:
        return self._now

    def wall_time(self) -> float:
        return self._epoch + self._now

    def call_later(self, seconds: float, callback: Callable[[], object]) -> Callable[[], object]:
        loop = asyncio.get_running_loop()
        if seconds <= 0:
            return loop.call_soon(callback).cancel
        serial = next(self._serials)
        self._callbacks[serial] = callback
        if seconds != math.inf:
            heapq.heappush(self._deadlines, (self._now + seconds, serial))
        while self._watchers:
            self._watchers.pop().set()
        if self._autojump and (self._jumper is None or self._jumper.done()):
            self._jumper = loop.create_task(self._fire_until(math.inf))
        return lambda: self._callbacks.pop(serial, None)

    async def advance(self, seconds: float) -> None:
        """Move time on. Timers fire in order, and the fibers come to rest before and after each."""
        if expect_delay(seconds) != seconds or seconds == math.inf:
            raise ValueError(f"time moves forward by a finite amount, not by {seconds}")
        target = self._now + seconds
        await self._fire_until(target)
        self._now = max(self._now, target)

    async def wait_for_sleepers(self, sleepers: int = 1) -> None:
        """Wait until that many timers are set, for work that gets there by way of a thread or I/O."""
        while len(self._callbacks) < sleepers:
            changed = asyncio.Event()
            self._watchers.append(changed)
            await changed.wait()

    async def _fire_until(self, target: float) -> None:
        await _come_to_rest()
        while self._deadlines and self._deadlines[0][0] <= target:
            deadline, serial = heapq.heappop(self._deadlines)
            if callback := self._callbacks.pop(serial, None):
                self._now = deadline
                callback()
                await _come_to_rest()


async def _come_to_rest() -> None:
    quiet = 0
    for _ in range(_MOST_TURNS):
        before = activity.slices
        await asyncio.sleep(0)
        quiet = quiet + 1 if activity.slices == before else 0
        if quiet == _QUIET_TURNS:
            return

"""A run's time: its deadline, its program's clock, and its debt of turns to the host's loop."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Final

from codemode.execution.turnstile import wait_in_line
from effect import Clock, Effect, yield_now

_TURN_SECONDS: Final = 0.002
_HEAD_START: Final = 8
"""The slices that a run takes ahead of the busy ones. Most programs need no more."""


class Timekeeper:
    def __init__(self, clock: Clock, timeout_ms: int | None, wake: Callable[[], None]) -> None:
        self._clock, self._wake = clock, wake
        self._now = clock.monotonic
        self._turned = self._now()
        # The program's clock never goes back, whatever is done to the wall clock meanwhile.
        self._epoch = clock.wall_time() - self._turned
        self._deadline = math.inf if timeout_ms is None else self._turned + timeout_ms / 1000
        self._alarm = math.inf
        self._cancel: Callable[[], object] | None = None
        self._rung_for_ms = 0.0
        self._stopped_at: float | None = None
        self._slices = 0

    def now_ms(self) -> float:
        return max((self._epoch + self._now()) * 1000, self._rung_for_ms)

    def has_come(self, until_ms: float | None) -> bool:
        """Whether it is time for a timer, or else for the run to end."""
        return self.is_up() or (until_ms is not None and self.now_ms() >= until_ms)

    def is_up(self) -> bool:
        return self._now() >= self._deadline

    def owes_turn(self) -> bool:
        """Waiting is not enough: calls that settle at once never let the loop turn."""
        return self._now() - self._turned > _TURN_SECONDS

    def give_turn(self) -> Effect[None]:
        return yield_now().map(self._note_turn)

    def end_slice(self) -> Effect[None]:
        self._slices += 1
        return self.give_turn() if self._slices < _HEAD_START else wait_in_line().map(self._note_turn)

    def rest(self, until_ms: float | None, *, stopped: bool) -> None:
        """Have `wake` called by `until_ms` or the deadline. If `stopped`, no time counts until `resume`."""
        now = self._now()
        self._stopped_at = now if stopped else None
        timer = math.inf if until_ms is None else until_ms / 1000 - self._epoch
        due = timer if stopped else min(timer, self._deadline)
        # An alarm that is already set for earlier will do, so a row of calls sets only one.
        if due < self._alarm:
            self.close()
            ring = partial(self._ring, until_ms if due == timer else None)
            self._alarm, self._cancel = due, self._clock.call_later(max(due - now, 0), ring)

    def resume(self) -> None:
        if self._stopped_at is not None:
            self._deadline += self._now() - self._stopped_at

    def close(self) -> None:
        if self._cancel is not None:
            self._cancel()
        self._alarm, self._cancel = math.inf, None

    def _ring(self, until_ms: float | None) -> None:
        # Rounding must not leave a timer a hair short of its time, on a clock that has stopped there.
        self._rung_for_ms = max(self._rung_for_ms, until_ms or 0.0)
        self._alarm, self._cancel = math.inf, None
        self._wake()

    def _note_turn(self, _: None) -> None:
        self._turned = self._now()

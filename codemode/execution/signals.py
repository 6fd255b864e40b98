"""Waking the one fiber that drives a run, from plain callbacks on its loop."""

from __future__ import annotations

from collections.abc import Callable

from effect import Effect, from_callback, succeed

_WOKEN = succeed(None)


class Signal:
    """A wake-up that nobody is waiting for is kept. The waiter must look for itself at what has changed."""

    def __init__(self) -> None:
        self._pending = False
        self._resume: Callable[[Effect[None]], object] | None = None
        self.wait: Effect[None] = from_callback(self._register)

    def notify(self) -> None:
        resume, self._resume = self._resume, None
        self._pending = resume is None
        if resume is not None:
            resume(_WOKEN)

    def clear(self) -> None:
        self._pending = False

    def _register(self, resume: Callable[[Effect[None]], object]) -> None:
        self._resume = resume
        if self._pending:
            self.notify()

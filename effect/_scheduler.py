"""The queue of fibers that are ready to run, which shares the thread with the rest of the asyncio loop."""

from __future__ import annotations

import asyncio
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from time import perf_counter
from typing import TYPE_CHECKING, Final

from effect._cause import Cause

if TYPE_CHECKING:
    from effect._interpreter import Interpreter

_SLICE_SECONDS: Final = 0.001


class _Activity(threading.local):
    """Counts the slices that fibers have had on a thread. The test clock waits for it to stand still."""

    slices = 0


activity: Final = _Activity()


class Scheduler:
    """Runs the fibers of one `run` in turn.

    One fiber waking another costs an append here, and not a turn of the asyncio loop.
    """

    __slots__ = ("_active", "_ready", "loop", "on_shutdown", "thread")

    def __init__(self, on_shutdown: Callable[[BaseException], None]) -> None:
        self.loop = asyncio.get_running_loop()
        self.thread = threading.get_ident()
        self.on_shutdown = on_shutdown
        self._ready: deque[Interpreter] = deque()
        self._active = False  # A slice is running, or the loop has been asked for one.

    def schedule(self, interpreter: Interpreter) -> None:
        """Run a fiber after those that are ready, and never before this call returns."""
        self._ready.append(interpreter)
        if not self._active:
            self._active = True
            self.call_soon(self._run_slice)

    def run_now(self, interpreter: Interpreter) -> None:
        """Like `schedule`, without waiting for the loop. Never call it from inside the user's code."""
        self._ready.append(interpreter)
        if not self._active:
            self._active = True
            self._run_slice()

    def call_soon(self, callback: Callable[[], object]) -> None:
        """Call back on the loop, from any thread."""
        with suppress(RuntimeError):  # The loop has closed, and its abandoned fibers have ended with it.
            if threading.get_ident() == self.thread:
                self.loop.call_soon(callback)
            else:
                self.loop.call_soon_threadsafe(callback)

    def report(self, message: str, cause: Cause[object]) -> None:
        """Give the loop's exception handler a cause that has nowhere else to go."""
        self.loop.call_exception_handler({"message": message, "exception": cause.to_exception()})

    def _run_slice(self) -> None:
        activity.slices += 1
        ready = self._ready
        deadline = perf_counter() + _SLICE_SECONDS
        try:
            while ready:
                interpreter = ready.popleft()
                interpreter.context.run(interpreter.step)
                if perf_counter() > deadline:
                    break
        finally:
            if ready:
                self.loop.call_soon(self._run_slice)
            else:
                self._active = False

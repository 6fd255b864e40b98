"""A result that is set once, and that any number of fibers can wait for."""

from __future__ import annotations

from collections.abc import Callable
from threading import Lock
from typing import Generic, final

from effect._cause import Cause
from effect._constructors import from_callback, suspend
from effect._effect import B, Effect, F, fail, fail_cause, succeed


@final
class Deferred(Generic[B, F]):
    """A result that is set once.

    Setting it is a plain call, which any thread may make. The first one counts, and gives True.
    """

    __slots__ = ("_ending", "_lock", "_waiters")

    def __init__(self) -> None:
        self._lock = Lock()
        self._ending: Effect[B, F] | None = None
        self._waiters: dict[Callable[[Effect[B, F]], None], None] = {}

    @property
    def done(self) -> bool:
        """Whether the result has been set."""
        return self._ending is not None

    def wait(self) -> Effect[B, F]:
        """Wait for the result, and end with it."""
        return suspend(lambda: self._ending or from_callback(self._register))

    def succeed(self, value: B) -> bool:
        return self._complete(succeed(value))

    def fail(self, error: F) -> bool:
        return self._complete(fail(error))

    def fail_cause(self, cause: Cause[F]) -> bool:
        return self._complete(fail_cause(cause))

    def _complete(self, ending: Effect[B, F]) -> bool:
        with self._lock:
            if self._ending is not None:
                return False
            self._ending = ending
            waiters, self._waiters = self._waiters, {}
        for resume in waiters:
            resume(ending)
        return True

    def _register(self, resume: Callable[[Effect[B, F]], None]) -> Callable[[], None]:
        def leave() -> None:
            with self._lock:
                self._waiters.pop(resume, None)

        with self._lock:
            if self._ending is None:
                self._waiters[resume] = None
            else:
                resume(self._ending)
        return leave

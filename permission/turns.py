"""One prompt at a time for each session, in the order of asking."""

import threading
from collections import Counter
from typing import TypeVar

from effect import Effect, Semaphore, acquire_release, sync

A = TypeVar("A")
E = TypeVar("E")


class Turns:
    """A queue for each session, which exists only while something is in it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._queues: dict[str, Semaphore] = {}
        self._lengths: Counter[str] = Counter()

    def take(self, session: str, prompt: Effect[A, E]) -> Effect[A, E]:
        """Run the prompt once the session's earlier ones have ended."""
        return acquire_release(
            sync(lambda: self._join(session)),
            lambda queue: queue.hold(prompt),
            lambda _queue, _exit: sync(lambda: self._leave(session)),
        )

    def _join(self, session: str) -> Semaphore:
        with self._lock:
            self._lengths[session] += 1
            return self._queues.setdefault(session, Semaphore(1))

    def _leave(self, session: str) -> None:
        with self._lock:
            self._lengths[session] -= 1
            if not self._lengths[session]:
                del self._lengths[session], self._queues[session]

"""Where a session's events are kept: the protocol, and the store that keeps them in memory."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from threading import Lock
from typing import Protocol, runtime_checkable

from codemode.session.events import Event


class StoreError(Exception):
    """Events could not be read or written. What was stored before is as it was."""


class SessionBusyError(StoreError):
    """The session has a turn running, here or in another process."""

    def __init__(self, session: str) -> None:
        super().__init__(f"Session {session!r} has another writer. Wait for its turn to end, or cancel it.")


@runtime_checkable
class Store(Protocol):
    """An append-only log for each session. It is called on the event loop, so it should be quick."""

    def read(self, session: str, after: int = 0) -> Sequence[Event]:
        """The events whose `seq` is greater than `after`, in order."""
        ...

    def append(self, session: str, event: Event) -> None:
        """Keep the event for good before returning, or raise `StoreError` and keep none of it."""
        ...

    def claim(self, session: str) -> AbstractContextManager[object]:
        """Be the session's only writer for a turn, or raise `SessionBusyError`.

        A claim must end with the process that holds it: the next writer takes an unfinished turn for a crash.
        """
        ...


class MemoryStore:
    """A store that lasts as long as the object does."""

    def __init__(self) -> None:
        self._logs: dict[str, list[Event]] = {}
        self._claims: dict[str, Lock] = {}

    def read(self, session: str, after: int = 0) -> Sequence[Event]:
        return self._logs.get(session, [])[max(after, 0) :]

    def append(self, session: str, event: Event) -> None:
        log = self._logs.setdefault(session, [])
        if event.seq <= len(log):
            raise SessionBusyError(session)
        log.append(event)

    @contextmanager
    def claim(self, session: str) -> Iterator[None]:
        claim = self._claims.setdefault(session, Lock())
        if not claim.acquire(blocking=False):
            raise SessionBusyError(session)
        try:
            yield
        finally:
            claim.release()

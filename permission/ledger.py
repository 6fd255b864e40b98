"""Each session's grants and waiting requests, and what one reply does to them."""

import threading
from collections.abc import Callable, Iterable, Sequence
from contextvars import copy_context
from typing import assert_never

from effect import Deferred
from permission.errors import DeclinedError
from permission.requests import DECLINE, Always, Once, Reject, Reply, Request, describe
from permission.rules import Grant, Rule, decide


class Pending:
    """A request, from its being asked until its call goes on."""

    __slots__ = ("_asker", "_ledger", "answered", "decline", "reply", "request", "rules")

    def __init__(self, ledger: "Ledger", request: Request, rules: Sequence[Rule]) -> None:
        self._ledger = ledger
        self._asker = copy_context()
        self.request = request
        self.rules = rules
        self.reply: Reply | None = None
        self.decline = DeclinedError(f"The user declined {describe(request.action, request.resources)}")
        self.answered: Deferred[None] = Deferred()

    def answer(self, reply: Reply) -> bool:
        """Give the reply, unless the request no longer waits."""
        return self._ledger.answer(self, reply)

    def _settle(self, reply: Reply) -> None:
        self.reply = reply
        self.answered.succeed(None)


class Ledger:
    """All the mutable state of a `Permissions`. Replies may come from any thread.

    A session with no grant and no waiting request takes no room.
    """

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._grants: dict[str, frozenset[Grant]] = {}
        self._pending: dict[str, dict[str, Pending]] = {}
        self._closed = False
        self._witnesses: frozenset[Callable[[DeclinedError], object]] = frozenset()

    def add_witness(self, witness: Callable[[DeclinedError], object]) -> None:
        with self._lock:
            self._witnesses |= {witness}

    def grants(self, session: str) -> frozenset[Grant]:
        return self._grants.get(session, frozenset())

    def grant(self, session: str, grants: Iterable[Grant]) -> None:
        """Save the grants, and release the session's requests that they cover."""
        with self._lock:
            if held := self.grants(session).union(grants):
                self._grants[session] = held
            for pending in self._pending_in(session):
                if pending.reply is None and self._is_covered(pending):
                    pending._settle(Always())

    def open(self, request: Request, rules: Sequence[Rule]) -> Pending:
        pending = Pending(self, request, rules)
        with self._lock:
            self._pending.setdefault(request.session, {})[request.id] = pending
            if self._closed:
                self._decline(request.session)
            elif self._is_covered(pending):  # by a grant that came after the caller looked
                pending._settle(Always())
        return pending

    def answer(self, pending: Pending, reply: Reply) -> bool:
        request = pending.request
        with self._lock:
            if pending.reply is not None or request.id not in self._pending.get(request.session, ()):
                return False
            match reply:
                case Reject(feedback=None):
                    self._decline(request.session)
                case Once() | Reject():
                    pending._settle(reply)
                case Always():
                    self.grant(request.session, request.always)
                case _:
                    assert_never(reply)
            return True

    def release(self, pending: Pending) -> None:
        """Take a request out. Its reply, or its lack of one, is final from here on."""
        request = pending.request
        with self._lock:
            del self._pending[request.session][request.id]
            if not self._pending[request.session]:
                del self._pending[request.session]

    def forget(self, session: str) -> None:
        with self._lock:
            self._grants.pop(session, None)
            self._decline(session)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for session in tuple(self._pending):
                self._decline(session)

    def _decline(self, session: str) -> None:
        # This overrides a yes whose call has not gone on yet: nothing starts after a no.
        declined = [pending for pending in self._pending_in(session) if pending.reply != DECLINE]
        for pending in declined:
            pending._settle(DECLINE)
        for pending in declined:
            for witness in self._witnesses:
                pending._asker.run(witness, pending.decline)

    def _pending_in(self, session: str) -> tuple[Pending, ...]:
        return tuple(self._pending.get(session, {}).values())

    def _is_covered(self, pending: Pending) -> bool:
        request = pending.request
        grants = self.grants(request.session)
        return decide(pending.rules, request.action, request.resources, grants) == "allow"

"""A call on its road, and the little that changes on the way. An edge module: handlers use threads."""

from __future__ import annotations

import asyncio
import concurrent.futures
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from threading import get_ident
from typing import Any, Final, Literal, NamedTuple, Protocol, TypeAlias, TypeVar

from returns.result import Failure

from codemode.calls.abort import AbortScope
from codemode.calls.attempt import Attempt
from codemode.calls.events import CallEvent, CallProgress
from codemode.calls.intake import Intake
from codemode.calls.verdict import LOG, Classifier, tunneled
from codemode.data import Json
from codemode.tools import Attachment, Tool, ToolError
from codemode.tools.context import Requirement
from codemode.tools.definition import Accepted
from effect import Cause, Effect, Exit, fail, run, succeed, suspend, sync, to_result, using

A = TypeVar("A")
E = TypeVar("E")

Hold: TypeAlias = Literal["person", "later", "slot", "busy"]
"""What a call waits for: a reply, one that was put off, its turn to begin, or a run that its tool started."""

_CURRENT: Final[ContextVar[Invocation | None]] = ContextVar("invocation", default=None)
_NO_GATE: Final = "This tool needs a permission, and the host has no way to check one."


class Call(NamedTuple):
    """A call whose input its tool has accepted. `sent` is that input as the caller spelled it."""

    tool: Tool
    accepted: Accepted
    sent: Json
    attempt: Attempt | None = None


class Gate(Protocol):
    """What stands behind `ToolContext.require`."""

    def require(
        self, invocation: Invocation, action: str, resources: tuple[str, ...]
    ) -> Effect[None, Exception]: ...


class CallScope(NamedTuple):
    """What the calls of one run share."""

    abort: AbortScope
    session: str | None = None
    context: object = None
    tunnels: Classifier | None = None
    observe: Callable[[CallEvent], object] | None = None
    """It never raises."""
    gate: Gate | None = None
    carry: Callable[[Invocation], Effect[object, object]] | None = None
    """Makes a call to a tool that only stands for an agent framework's own."""


class Invocation:
    """One call in flight. What it is told after its end is ignored: its handler was abandoned."""

    call: Call
    """Set as the call begins."""
    around_wait: Callable[[], AbstractContextManager[object]] = nullcontext
    """A tracer's, for when the handler waits for a person by its own means."""
    begin_as: Callable[[Invocation, Call], None]
    """Puts another in its place, in the account too, when a person edits a call that has done nothing yet."""
    has_begun = is_suspended = ended = False
    running = 0
    """How many of its handlers and layers have yet to return. Abandoned ones outlast the call."""
    is_approved = False
    """A person has said yes to this very call."""
    may_restart = False
    """Its handler has done nothing yet, and says so, so a pause may start it again."""
    describing_thread: int | None = None
    """Where a handler runs that only describes its work, and so must not block in `require`."""

    def __init__(
        self,
        id: str,
        parent_id: str | None,
        name: str,
        scope: CallScope,
        on_hold: Callable[[Invocation], object],
        intake: Intake,
    ) -> None:
        self.id, self.parent_id, self.name, self.scope = id, parent_id, name, scope
        self.session, self.intake = scope.session, intake
        self.context: Any = scope.context
        self.abort = AbortScope(scope.abort.owner, scope.abort)
        self.attachments: list[Attachment] = []
        self.notes: list[str] = []
        """Words for the model to read beside the program's value."""
        self.defects: list[object] = []
        self.unchecked: list[str] = []
        """The action of each `require` that was made and never run, as when an `await` is forgotten."""
        self.holds: list[Hold] = []
        self._on_hold = on_hold
        self._loop, self._thread = asyncio.get_running_loop(), get_ident()
        self._blocked: list[
            tuple[Attempt | Invocation, concurrent.futures.Future[Exit[None, Exception]]]
        ] = []

    @staticmethod
    def current() -> Invocation | None:
        """The call whose handler is running here."""
        return _CURRENT.get()

    def enter(self) -> None:
        """Become `current()` in this fiber, and in all that it starts."""
        _CURRENT.set(self)

    @property
    def tool(self) -> Tool:
        return self.call.tool

    @property
    def input(self) -> Json:
        return self.call.accepted.input

    def lingers(self, session: str | None) -> bool:
        """Whether a run that starts here, after this call's end, may be its stopped handler's own work.

        A task on the loop may as well be a host's worker. After a "no" only another session's run is let by.
        """
        if self.abort.reason is None or not self.has_begun:
            return False
        if get_ident() != self._thread or (self.abort.is_declined and session in (None, self.session)):
            return True
        return self.running > 0 and not self.is_suspended  # After a pause, it may be the run that resumes.

    def end(self) -> None:
        self.ended = True
        self.unblock()

    def unblock(self) -> None:
        """Wake the threads that wait in `require` for a call or an attempt that has ended."""
        for within, future in self._blocked:
            if self.ended or within.ended:
                future.cancel()

    def record(self, defect: object) -> None:
        """Make `defect` part of this call's cause, whatever its handler does. A decline acts at once."""
        self.defects.append(defect)
        for found in tunneled([defect], self.scope.tunnels):
            self.abort.tunnel(found)

    def progress(self, data: object) -> None:
        if (observe := self.scope.observe) is not None:
            event = CallProgress(
                self.id, self.parent_id, self.name, data, session=self.session, context=self.context
            )
            self.post(lambda: observe(event))

    def hold(self, hold: Hold, is_on: bool) -> None:
        def change() -> None:
            (self.holds.append if is_on else self.holds.remove)(hold)
            self._on_hold(self)

        self.post(change)

    @contextmanager
    def waiting_for_person(self, hold: Hold = "person") -> Iterator[None]:
        self.hold(hold, True)
        try:
            with self.around_wait() if hold == "person" else nullcontext():
                yield
        finally:
            self.hold(hold, False)

    def held(self, hold: Hold, effect: Effect[A, E]) -> Effect[A, E]:
        return using(lambda: self.waiting_for_person(hold), lambda _: effect)

    def require(self, action: str, resources: tuple[str, ...], attempt: Attempt | None = None) -> Requirement:
        within = attempt or self

        def begin() -> Effect[None, Exception]:
            with suppress(ValueError):  # An effect can be run twice.
                within.unchecked.remove(action)
            if self.scope.gate is None:
                LOG.warning("Tool %s requires %r, which only a Toolbox can check", self.name, action)
                return fail(ToolError(_NO_GATE))
            return self.scope.gate.require(self, action, resources)

        within.unchecked.append(action)
        check = suspend(begin).tap_cause(self._record_all)
        if get_ident() not in (self._thread, self.describing_thread):
            # A plain function cannot await, and must not go on unchecked.
            _raise_unless_allowed(self._block_on(check, within))
            check = succeed(None)
        return Requirement(check, _raise_unless_allowed)

    def _block_on(
        self, check: Effect[None, Exception], within: Attempt | Invocation
    ) -> Exit[None, Exception]:
        if self.ended or within.ended:
            raise asyncio.CancelledError
        future = asyncio.run_coroutine_threadsafe(run(check), self._loop)
        self._blocked.append((within, future))
        if self.ended or within.ended:  # It ended just now, and `unblock` may have missed this future.
            future.cancel()
        try:
            return future.result()
        except concurrent.futures.CancelledError:  # An `Exception`, which a handler might take for a refusal.
            raise asyncio.CancelledError from None

    def _record_all(self, cause: Cause[Exception]) -> Effect[object]:
        return sync(lambda: [*map(self.record, cause.defects)])

    def post(self, action: Callable[[], object]) -> None:
        if self.ended:
            return
        if get_ident() == self._thread:
            action()
        else:
            with suppress(RuntimeError):  # The loop has closed, so the call is over.
                self._loop.call_soon_threadsafe(self.post, action)


def enclosing(session: str | None) -> Invocation | None:
    """The call whose tool is starting a run here, for `session` if the run names one."""
    outer = _CURRENT.get()
    return outer if outer is not None and (not outer.ended or outer.lingers(session)) else None


def _raise_unless_allowed(exit: Exit[None, Exception]) -> None:
    if isinstance(result := to_result(exit), Failure):
        raise result.failure().to_exception()

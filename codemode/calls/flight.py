"""The calls of one run, from their start to their one verdict, whether or not their handlers cooperate."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Final, NamedTuple, TypeAlias

from returns.result import Failure, Result, Success

from codemode.calls.intake import Intake
from codemode.calls.invocation import CallScope, Invocation
from codemode.calls.signals import Signal
from codemode.calls.verdict import LOG, Aborted, Hidden, Ok, Tunnel, Verdict, Waiting, classify, whole_cause
from codemode.data import Json
from codemode.tools import ToolError
from effect import (
    Cause,
    Die,
    Effect,
    Exit,
    Fiber,
    Gen,
    Spawn,
    current_clock,
    gen,
    succeed,
    suspend,
    to_result,
    yield_now,
)

CLEAN_UP_SECONDS: Final = 2.0

Entry: TypeAlias = Callable[[Invocation], Effect[Json, ToolError]]
Receive: TypeAlias = Callable[[Invocation, Verdict], object]


class Traffic(NamedTuple):
    is_clock_stopped: bool = False
    is_stalled: bool = False
    """A reply was put off, and no call can go on without one."""


_FLOWING: Final = Traffic()
_DROPPED: Final = Aborted()


class Flight:
    """Each call is a detached fiber, since a parent would wait for ever for one that refuses to end.

    `changed` wakes the run's driver when a call ends or starts to wait, and when the abort scope closes.
    """

    def __init__(self, scope: CallScope, spawn: Spawn, max_bytes: int | None = None) -> None:
        self.intake = Intake(max_bytes, self.drop_all)
        self.changed = Signal()
        self.abandoned: list[str] = []
        self._scope, self._spawn = scope, spawn
        outer = Invocation.current()
        self._outer = outer if outer is not None and outer.abort.owner == scope.abort.owner else None
        """The call of the same session that this run is inside. It waits for whoever this run waits for."""
        self._flying: dict[Invocation, tuple[Fiber[Json, ToolError], Receive]] = {}
        self._holds = {
            kind: set[Invocation]() for kind in ("asking", "put off", "put off in handler", "queued")
        }
        self._unwatch = scope.abort.watch(self.changed.notify)

    def __len__(self) -> int:
        return len(self._flying)

    @property
    def traffic(self) -> Traffic:
        asking, put_off, put_off_in_handler, queued = self._holds.values()
        if not asking:
            # If every call is queued, the slots are another run's, whose own clock bounds the wait.
            return Traffic(True) if queued and len(queued) == len(self._flying) else _FLOWING
        # A call that waits for a slot is stuck only behind a handler that has one and was put off.
        stuck = len(put_off) + (len(queued) if put_off_in_handler else 0)
        return Traffic(True, stuck == len(self._flying))

    def start(self, id: str, parent_id: str | None, name: str, entry: Entry, receive: Receive) -> Invocation:
        """`receive` is given the call's one verdict, and never before this returns."""
        invocation = Invocation(id, parent_id, name, self._scope, self._hold_changed, self.intake)
        fiber = self._spawn(suspend(partial(entry, invocation)))
        self._flying[invocation] = fiber, receive
        fiber.observe(partial(self._exited, invocation))
        return invocation

    def let_start(self) -> Effect[None]:
        """A call starts even if the program fails at once. Its fiber needs a turn, and its task another."""
        return yield_now().then(yield_now()) if self._flying else succeed(None)

    def drop(self, invocation: Invocation) -> None:
        """Interrupt a call that is no longer wanted."""
        if invocation in self._flying:
            invocation.abort.close(_DROPPED)
            self._flying[invocation][0].request_interrupt()

    def drop_all(self, *, suspend: bool = False) -> None:
        """With `suspend`, the calls do not end: they wait for the run to resume."""
        for invocation in [*self._flying]:
            invocation.is_suspended |= suspend
            self.drop(invocation)

    @gen
    def land(self, *, suspend: bool) -> Gen[None]:
        """Interrupt every call, give them a moment to clean up, and abandon those that need more."""
        self._unwatch()
        self.drop_all(suspend=suspend)
        if self._flying:
            cancel = current_clock().call_later(CLEAN_UP_SECONDS, self._abandon)
            while self._flying:
                self.changed.clear()
                yield from self.changed.wait
            cancel()
        self.intake.on_full = tuple  # It refers back to this flight.

    def _hold_changed(self, invocation: Invocation) -> None:
        holds = () if invocation.ended else invocation.holds
        is_put_off = "later" in holds and "busy" not in holds
        states = (
            is_put_off or "person" in holds,
            is_put_off,
            is_put_off and invocation.has_begun,
            "slot" in holds,
        )
        was_asking = bool(asking := self._holds["asking"])
        for calls, is_in in zip(self._holds.values(), states, strict=True):
            (calls.add if is_in else calls.discard)(invocation)
        if self._outer is not None and bool(asking) != was_asking:
            self._outer.hold("person", not was_asking)
        self.changed.notify()

    def _abandon(self) -> None:
        for invocation in [*self._flying]:
            LOG.warning(
                "Tool %s (call %s) did not stop when interrupted, and is abandoned",
                invocation.name,
                invocation.id,
            )
            self.abandoned.append(invocation.name)
            self._end(invocation, Failure(_DROPPED.cause))

    def _exited(self, invocation: Invocation, exit: Exit[Json, ToolError]) -> None:
        self._end(invocation, to_result(exit))

    def _end(self, invocation: Invocation, result: Result[Json, Cause[ToolError]]) -> None:
        if invocation.ended:  # It was abandoned.
            result.alt(lambda cause: _log(invocation, Cause(map(Die, cause.defects))))
            return
        invocation.end()
        _, receive = self._flying.pop(invocation)
        if invocation.holds:
            self._hold_changed(invocation)
        self.changed.notify()
        receive(invocation, self._judge(invocation, result))

    def _judge(self, invocation: Invocation, result: Result[Json, Cause[ToolError]]) -> Verdict:
        reason = invocation.abort.reason
        recorded = [*invocation.defects, reason.defect] if isinstance(reason, Tunnel) else invocation.defects
        if not recorded and type(result) is Success:
            return Ok(result.unwrap())
        own: Cause[ToolError] = result.failure() if isinstance(result, Failure) else Cause()
        cause = Cause(map(Die, recorded)) + own
        verdict = (
            Tunnel(reason.defect, cause)
            if isinstance(reason, Tunnel)
            else classify(cause, self._scope.tunnels)
        )
        match verdict:
            case Tunnel(defect):
                invocation.abort.tunnel(defect)
                _log(invocation, Cause(Die(each) for each in cause.defects if not _is_like(each, defect)))
            case Aborted():
                _log(invocation, Cause(map(Die, cause.defects)))
                if invocation.is_suspended:
                    return Waiting()
                if reason is not _DROPPED:
                    self._scope.abort.close(verdict)  # Nobody asked for it, and no program may catch it.
            case Hidden():
                _log(invocation, whole_cause(verdict))
        return verdict


def _is_like(defect: object, tunneled: object) -> bool:
    """One decline may reach a call by two requests. Neither is a bug."""
    return type(defect) is type(tunneled)


def _log(invocation: Invocation, cause: Cause[object]) -> None:
    if cause.reasons:
        LOG.error("Tool %s failed (call %s)", invocation.name, invocation.id, exc_info=cause.to_exception())

"""One call by a model, to `execute` or to a direct tool, from its start or from its journal to its result."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import attrs

from codemode import Limits, Memory, Outcome, Paused, ToolError
from codemode.calls import AbortScope, Account, Call, CallScope, Invocation
from codemode.calls.invocation import enclosing
from codemode.calls.layers import Contract, Layer
from codemode.calls.verdict import LOG, SANITIZED, Hidden, Ok, Verdict, Visible, Waiting, classify
from codemode.data import Json
from codemode.execution.direct import call_directly, fly_alone
from codemode.execution.ids import new_session_id
from codemode.execution.journal import FORMAT, Journal, Opening, Recorder
from codemode.execution.road import Road, Runtime
from codemode.execution.run import execute
from codemode.host.desk import Desk
from codemode.host.gate import Gatekeeper, HostEvent
from codemode.host.offers import InputError, Result, direct_result, missing_code, program_result
from codemode.host.replies import read_filed, review
from codemode.host.resources import Resources
from codemode.host.tracing import Tracer, watched
from codemode.tools import Catalog
from codemode.tools.errors import Refused
from effect import (
    Cause,
    Effect,
    Exit,
    Semaphore,
    current_clock,
    fail,
    fail_cause,
    succeed,
    suspend,
    to_result,
)
from effect.observers import notify
from permission import (
    Always,
    Answered,
    DeclinedError,
    Permissions,
    Request,
    Withdrawn,
    is_decline,
)
from permission.checks import AskFirst
from permission.errors import decline_of
from permission.rules import EXECUTE


class Equipment(NamedTuple):
    """A toolbox, as of one list of tools. A job keeps it, even if a server's list changes."""

    whole: Catalog
    visible: Catalog
    permissions: Permissions
    resources: Mapping[str, Resources]
    problems: Mapping[str, str]
    limits: Limits
    contract: Contract
    around: Sequence[Layer]
    on_call: Callable[..., object] | None
    may_pause: bool
    """Whether anything could say `Later()`. If not, no journal is kept in memory."""
    tracing: Tracer | None = None


class Caller(NamedTuple):
    """On whose behalf a job is done. With no `session`, it is a session of its own."""

    session: str | None = None
    context: object = None
    observe: Callable[[HostEvent], object] | None = None
    account: Account | None = None
    abort: AbortScope | None = None
    """The step's scope, from `step_scope`. Jobs that share one stop together."""
    slots: Semaphore | None = None
    """Shared by a step's jobs, so that `max_concurrent_calls` holds for them all."""
    recorder: Recorder | None = None
    can_pause: bool = True
    needs_approval: Callable[[Call, Invocation], bool] | None = None
    """Which calls to put to a person even where a rule allows them."""
    ask_first: AskFirst | None = None
    """Hears each request before the host's `ask`, which gets those that it gives `None` for."""
    carry: Callable[[Invocation], Effect[object, object]] | None = None
    """As on a `CallScope`."""


def step_scope(session: str, halted: Callable[[], bool] | None = None) -> AbortScope:
    """A scope for one step of a session. If a tool started the session, it lies inside that tool's call."""
    outer = enclosing(session or None)
    return AbortScope(session, outer.abort if outer else None, halted)


class Job:
    """Make it where it will run, and run it once. Call `answer` first on one that was reopened."""

    def __init__(
        self, kit: Equipment, caller: Caller, journal: Journal, opening: Opening, memory: Memory | None
    ) -> None:
        self._memory = memory
        self._kit, self._caller, self._journal, self._opening = kit, caller, journal, opening
        inside = enclosing(None if opening.is_own_session else opening.session)
        # A run that has been paused by itself goes on by itself, whoever resumes it.
        call = None if journal.past.opening else inside
        outer = (call, call.scope.gate.desk) if call and isinstance(call.scope.gate, Gatekeeper) else None
        self.abort = AbortScope(opening.session, caller.abort or (inside.abort if inside else None))
        self._watch = None if kit.tracing is None else kit.tracing.watch(opening, journal)
        heard = None if self._watch is None else self._watch.heard
        self._desk = Desk(journal, partial(_tell, (heard, caller.observe)), outer, caller.ask_first)
        self._gate = Gatekeeper(
            kit.permissions, kit.resources, kit.problems, self._desk, caller.needs_approval
        )
        observe = partial(_tell, (caller.observe, kit.on_call)) if caller.observe or kit.on_call else None
        self.account = caller.account or Account()
        self.account.deeds |= journal.past.deeds
        self._runtime = Runtime(
            kit.visible,
            kit.limits,
            CallScope(
                self.abort, opening.session, caller.context, is_decline, observe, self._gate, caller.carry
            ),
            journal,
            self.account,
            kit.contract,
            (self._gate.permitted,),
            kit.around,
            caller.slots,
            outer[0] if outer else None,
            self._watch,
        )

    @classmethod
    def open(
        cls, kit: Equipment, caller: Caller, id: str, name: str, input: Json, memory: Memory | None
    ) -> "Job":
        journal = Journal(
            (),
            caller.recorder,
            is_kept=caller.can_pause and (kit.may_pause or any((caller.recorder, caller.ask_first))),
        )
        session = new_session_id() if caller.session is None else caller.session
        paths, seed = kit.visible.paths if name == EXECUTE else {}, os.urandom(16).hex()
        opening = Opening(
            id,
            session,
            caller.session is None,
            name,
            input,
            seed,
            paths,
            memory.to_json() if memory else None,
        )
        journal.write("opened", FORMAT, *opening)
        return cls(kit, caller, journal, opening, memory)

    @classmethod
    def reopen(cls, kit: Equipment, caller: Caller, entries: Sequence[bytes]) -> "Job":
        """Raises `ValueError` if the entries cannot be read, or are another session's."""
        journal = Journal(entries, caller.recorder, is_kept=True)
        if (opening := journal.past.opening) is None:
            raise ValueError("The journal has lost its first entry.")
        if caller.session not in (None, opening.session):
            raise ValueError(f"This run belongs to another session than {caller.session!r}.")
        return cls(
            kit,
            caller,
            journal,
            opening,
            None if opening.memory is None else Memory.from_json(opening.memory),
        )

    @property
    def waiting(self) -> list[Request]:
        filed = self._journal.requests.values()
        return [read_filed(each, self._caller.context).request for each in filed if each.is_waiting]

    def review(self, replies: Mapping[str, object]) -> list[Answered]:
        return review(self.waiting, replies, current_clock().wall_time())

    def answer(self, answers: Sequence[Answered]) -> None:
        """Take what `review` gave. A decline, among them or stored, closes the abort scope at once."""
        permissions = self._kit.permissions
        for answered in answers:
            if answered.request.id in self._journal.requests:
                self._desk.settle(answered)
                if isinstance(answered.reply, Always):
                    permissions.grant(answered.request.session, answered.request.always)
        given = (read_filed(each, self._caller.context).answered for each in self._journal.requests.values())
        for answered in sorted(filter(None, given), key=lambda each: each.source == "sibling"):
            if answered.declines:
                self.abort.tunnel(decline_of(answered))
                permissions.docket.decline(answered.request.session, "sibling")
            elif isinstance(answered.reply, Always) and self._opening.is_own_session:
                permissions.grant(answered.request.session, answered.request.always)
        if self._journal.past.halted == "declined":
            self.abort.tunnel(DeclinedError())

    def outcome(self) -> Effect[Outcome]:
        """Whatever a model may read of a failure is in the outcome. It dies only with a decline."""

        def explain(cause: Cause[ToolError]) -> Effect[Outcome]:
            match classify(cause, is_decline):
                case Visible(diagnostic):
                    return succeed(Outcome(error=diagnostic, memory=self._memory))
                case Hidden() if self._opening.name != EXECUTE:
                    return succeed(Outcome(error=SANITIZED, memory=self._memory))
                case _:
                    return fail_cause(cause).or_die()

        return self._perform().catch_cause(explain)

    def result(self) -> Effect[Result, ToolError]:
        """Any typed failure becomes a `ToolError`; defects and interrupts stay so."""
        word = (
            program_result
            if self._opening.name == EXECUTE
            else partial(direct_result, limits=self._kit.limits)
        )
        return self._perform().map_error(_as_input_error).map(word)

    def _perform(self) -> Effect[Outcome, ToolError]:
        opening = self._opening
        if opening.name == EXECUTE:
            work = suspend(self._check_and_execute)
        else:
            called = call_directly(self._runtime, opening.id, opening.name, opening.input)
            work = called.map(lambda outcome: attrs.evolve(outcome, memory=self._memory))
        stored = self._journal.flush(durable=True) if self._journal.past.opening else succeed(None)
        work = stored.then(work).on_exit(self._leave)
        if self._runtime.outer is not None:
            work = self._runtime.outer.held("busy", work)
        if self._watch is not None:
            work = watched(work, self._watch.began, self._watch.ended)
        return work.map(self._with_requests_withdrawn)

    def _check_and_execute(self) -> Effect[Outcome, ToolError]:
        """`execute` is checked only by a rule that names it."""
        if not any(rule.action == EXECUTE for rule in self._kit.permissions.rules):
            return self._execute(self._opening.input)

        def follow(verdict: Verdict) -> Effect[Outcome, ToolError]:
            if isinstance(verdict, Waiting):
                return succeed(Outcome(paused=Paused(tuple(self._journal.entries)), memory=self._memory))
            if not isinstance(verdict, Ok):
                return fail_cause(verdict.cause)
            note = (
                ()
                if verdict.output == self._opening.input
                else ("The user changed the program before it ran.",)
            )
            return self._execute(verdict.output).map(
                lambda done: attrs.evolve(done, notes=(*note, *done.notes))
            )

        runtime, check = self._runtime, partial(self._gate.admit_program, self._opening.input)
        return fly_alone(runtime, Road(runtime), self._opening.id, EXECUTE, check, is_call=False).bind(follow)

    def _execute(self, input: Json) -> Effect[Outcome, ToolError]:
        if not isinstance(input, dict) or not isinstance(source := input.get("code"), str):
            return fail(missing_code())
        id, seed, paths = self._opening.id, int(self._opening.seed, 16), self._opening.tool_paths
        return execute(source, self._runtime, id=id, seed=seed, tool_paths=paths, memory=self._memory)

    def _leave(self, exit: Exit[Outcome, ToolError]) -> Effect[None]:
        """A request waits on only if its call does. A session of its own ends here, with its grants."""
        is_paused = to_result(exit).map(lambda outcome: outcome.paused is not None).value_or(False)
        for request in self.waiting:
            if not is_paused or request.call_id in self._journal.ended:
                self._desk.settle(Withdrawn(request))
        if self._opening.is_own_session:
            self._kit.permissions.docket.forget(self._opening.session, revoke=False)
        return succeed(None)

    def _with_requests_withdrawn(self, outcome: Outcome) -> Outcome:
        return (
            outcome
            if outcome.paused is None
            else attrs.evolve(outcome, paused=Paused(tuple(self._journal.entries)))
        )


def _tell(observers: Sequence[Callable[..., object] | None], event: HostEvent) -> None:
    """Not a method: a job in a cycle would keep its journal until the next collection."""
    for observer in observers:
        notify(LOG, observer, event)


def _as_input_error(error: ToolError) -> ToolError:
    if not isinstance(error, Refused) or error.diagnostic.kind != "InvalidToolInput":
        return error
    mapped = InputError(error.message)
    mapped.__cause__ = error
    return mapped

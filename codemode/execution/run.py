"""The driver of one run: it tells `decide` what has happened, and performs the commands."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import Final, assert_never

from returns.result import Failure

from codemode.calls import Invocation
from codemode.calls.account import describe_deeds
from codemode.calls.flight import Flight
from codemode.calls.verdict import LOG, Ok, Verdict, error_of
from codemode.data import Json
from codemode.diagnostics import Diagnostic
from codemode.engine import (
    Answer,
    Outgoing,
    Refusal,
    Search,
    Thrown,
    ToolPaths,
    Wake,
    out_of_memory,
    start,
    step,
)
from codemode.execution import limits
from codemode.execution.check import vet
from codemode.execution.decide import (
    Advance,
    Conclude,
    Drop,
    EndSlice,
    News,
    Note,
    Pause,
    Recall,
    Replay,
    RunEvent,
    RunState,
    Sleep,
    Start,
    Stepped,
    TimeOut,
    Vet,
    decide,
    digest,
)
from codemode.execution.landing import land, stall
from codemode.execution.memory import Memory
from codemode.execution.outcome import Outcome, conclude
from codemode.execution.paused import Paused
from codemode.execution.road import SEARCH, Road, Runtime
from codemode.execution.timekeeping import Timekeeper
from codemode.shapes import Shape, merge, shape_of
from codemode.tools import ToolError
from codemode.tools.errors import Refused
from effect import Cause, Effect, Gen, Spawn, current_clock, gen, interrupt, spawner, succeed, to_result

_CRASHED: Final = Diagnostic(
    "ExecutionFailure", "The interpreter failed while running this program. Try writing it another way."
)
_HALTED: Final = Diagnostic(
    "ExecutionFailure", "The program was being stopped when its host was, so it did not go on."
)
_MAX_UNWRITTEN: Final = 1000


def execute(
    source: str, runtime: Runtime, *, id: str, seed: int, tool_paths: ToolPaths, memory: Memory | None
) -> Effect[Outcome]:
    """Run a program, from the start of its journal. It dies only with a defect that tunnels."""
    if (refusal := limits.oversized(source, runtime.limits.max_source_bytes)) is not None:
        return succeed(conclude(refusal, runtime.limits.max_output_bytes, memory=memory))
    return spawner().bind(lambda spawn: _Run(source, runtime, id, seed, tool_paths, memory, spawn).effect())


class _Run:
    def __init__(
        self,
        source: str,
        runtime: Runtime,
        id: str,
        seed: int,
        tool_paths: ToolPaths,
        memory: Memory | None,
        spawn: Spawn,
    ) -> None:
        self._runtime, self._id, self._memory = runtime, id, memory
        self._journal, self._limits, self._abort = runtime.journal, runtime.limits, runtime.scope.abort
        self._road, self._flight = Road(runtime), Flight(runtime.scope, spawn, self._limits.max_memory_bytes)
        self._time = Timekeeper(current_clock(), self._flight.changed.notify)
        self._machine = start(
            source,
            tool_paths=tool_paths,
            seed=seed,
            max_memory_bytes=self._limits.max_memory_bytes,
            max_output_bytes=self._limits.max_output_bytes,
            replay=self._journal.past.observed,
            state=memory.state if memory else None,
        )
        self._awaited: dict[int, Invocation] = {}
        """The calls that the machine still expects to be settled, by its own numbers."""
        self._settled: list[Answer | Refusal] = []
        self._unwritten: list[Json] = []
        self._shapes: dict[str, Shape] = {}
        self._warnings: list[Diagnostic] = []
        self._is_pausing = False

    def effect(self) -> Effect[Outcome]:
        return self._drive().catch_cause(self._crashed).ensuring(self._close()).bind(self._conclude)

    @gen
    def _drive(self) -> Gen[Diagnostic | None]:
        """Gives what stopped the program, unless it finished, paused or was aborted."""
        flight, time = self._flight, self._time
        if self._journal.past.halted:
            return _HALTED
        state, used_ms = self._first_state(), 0.0
        event: RunEvent | None = None
        while True:
            state, commands = decide(state, event or self._news())
            event = None
            for command in commands:
                if time.owes_turn():
                    yield from time.give_turn()
                    if self._abort.is_closed:  # These commands were decided before that.
                        return None
                match command:
                    case Advance():
                        event = self._advance()
                    case Start():
                        self._start(command.wanted)
                    case Sleep():
                        time.wake_by(command.until_ms)
                        yield from flight.changed.wait
                    case Note():
                        used_ms = command.used_ms
                        self._note(*command)
                    case EndSlice():
                        yield from time.end_slice()
                    case Recall(one):
                        self._recall(one)
                    case Drop(lost):
                        yield from flight.let_start()
                        for number in self._awaited.keys() & lost:
                            flight.drop(self._awaited.pop(number))
                    case Pause():
                        if not flight.changed.is_pending and (yield from stall(self._runtime, flight)):
                            self._note(used_ms, (), (), now=True)
                            self._is_pausing = True
                            return None
                    case Vet():
                        if mistake := (yield from vet(self._machine.forecast, self._runtime.catalog)):
                            return mistake
                    case TimeOut():
                        returned = self._machine.output is not None
                        location = None if returned else self._machine.location()
                        return limits.timed_out(self._limits.timeout_ms, location, returned=returned)
                    case Conclude(error):
                        if error is not None:
                            yield from flight.let_start()
                        return error
                    case _:
                        assert_never(command)

    def _first_state(self) -> RunState:
        past, prefix = self._journal.past, f"{self._id}."
        ended = frozenset(number for number in past.wanted if f"{prefix}{number}" in past.endings)
        replay = Replay(past.wanted, ended, past.used_ms, len(past.wanted)) if past.wanted else None
        return RunState(self._limits.timeout_ms or math.inf, self._time.now_ms(), replay=replay)

    def _news(self) -> News | Thrown:
        if self._flight.intake.is_full:
            return Thrown(out_of_memory(self._limits.max_memory_bytes, self._machine.location()))
        self._flight.changed.clear()
        return News(self._time.now_ms(), self._settled, self._flight.traffic, self._abort.is_closed)

    def _advance(self) -> Stepped | Thrown:
        settled, self._settled = tuple(self._settled), []
        self._flight.intake.hand_over()
        stepped = to_result(step(self._machine, Wake(self._time.now_ms(), settled)))
        if type(stepped) is Failure:
            return Thrown(_stopped_by(stepped.failure()))
        now_ms, traffic = self._time.now_ms(), self._flight.traffic
        return Stepped(stepped.unwrap(), now_ms, self._machine.is_replaying, traffic, self._journal.is_kept)

    def _note(
        self, used_ms: float, observed: Sequence[Json], wanted: Sequence[Outgoing | Search], now: bool = False
    ) -> None:
        """Observations matter only once a call depends on them, so they wait for one."""
        if self._journal.is_kept:
            self._unwritten += observed
            if wanted or now or len(self._unwritten) > _MAX_UNWRITTEN:
                self._journal.write(
                    "stepped", used_ms, self._unwritten, [(each.id, digest(each)) for each in wanted]
                )
                self._unwritten = []

    def _start(self, wanted: Outgoing | Search) -> None:
        if isinstance(wanted, Outgoing):
            name, entry = ".".join(wanted.path), partial(self._road.enter, wanted.path, wanted.input)
        else:
            name, entry = SEARCH, partial(self._search, wanted.input)
        receive = partial(self._receive, wanted.id)
        self._awaited[wanted.id] = self._flight.start(
            f"{self._id}.{wanted.id}", self._id, name, entry, receive
        )

    def _search(self, given: Json, invocation: Invocation) -> Effect[Json, ToolError]:
        from codemode.execution.searching import search

        shapes = self._memory.learning(self._shapes).shapes if self._memory else {}
        found = search(self._runtime.catalog, given, shapes).map_error(Refused)
        return found.tap(lambda _: self._road.count(invocation.id, SEARCH))

    def _receive(self, number: int, invocation: Invocation, verdict: Verdict) -> None:
        self._road.settle(invocation, verdict)
        if self._awaited.pop(number, None) is not None:
            self._deliver(number, invocation.name, verdict)

    def _recall(self, wanted: Outgoing | Search) -> None:
        name = ".".join(wanted.path) if isinstance(wanted, Outgoing) else SEARCH
        self._deliver(wanted.id, name, self._journal.past.verdict(f"{self._id}.{wanted.id}"))

    def _deliver(self, number: int, name: str, verdict: Verdict) -> None:
        if isinstance(verdict, Ok):
            self._answer(number, name, verdict.output)
        elif (error := error_of(verdict)) is not None:
            self._settled.append(Refusal(number, error))

    def _answer(self, number: int, name: str, output: Json) -> None:
        schema = tool.output_schema if (tool := self._runtime.catalog.get(name)) else None
        if self._memory is not None and tool is not None:
            from codemode.tools.entries import declares_nothing

            if declares_nothing(tool):
                self._shapes[name] = merge(self._shapes.get(name, {}), shape_of(output))
        self._settled.append(Answer(number, output, name == SEARCH, name, schema))

    def _crashed(self, cause: Cause) -> Effect[Diagnostic]:
        return succeed(_stopped_by(cause))

    @gen
    def _close(self) -> Gen[None]:
        self._time.close()
        try:
            yield from land(self._runtime, self._road, self._flight, self._id, is_pausing=self._is_pausing)
        finally:
            yield from self._close_machine().catch_cause(self._crashed)

    @gen
    def _close_machine(self) -> Gen[None]:
        try:
            self._warnings += self._machine.warnings()
            if not (self._is_pausing or self._abort.is_closed):
                yield from self._time.pace(self._machine.save_state())
        finally:
            yield from self._time.pace(self._machine.close())

    def _conclude(self, stopped: Diagnostic | None) -> Effect[Outcome]:
        machine, road = self._machine, self._road
        if self._abort.is_closed:
            return interrupt()
        if self._is_pausing:
            paused = Paused(tuple(self._journal.entries))
            return succeed(Outcome(paused=paused, tool_calls=(*road.records(),), memory=self._memory))
        ending = machine.output or stopped or _CRASHED
        late = [stopped] if stopped is not None and stopped is not ending else []
        attachments, notes = road.extras()
        deeds, memory = self._runtime.account.deeds, self._memory and self._memory.learning(self._shapes)
        outcome = conclude(
            ending,
            self._limits.max_output_bytes,
            logs=machine.logs,
            logs_truncated=machine.logs_truncated,
            warnings=[
                *late,
                *_abandoned(self._flight.abandoned),
                *self._warnings,
                *machine.saved_state.warnings,
            ],
            tool_calls=road.records(),
            attachments=attachments,
            notes=notes,
            account=describe_deeds(deeds[id] for id in deeds if id.startswith(f"{self._id}."))
            if stopped
            else "",
            memory=memory
            and memory.keeping(machine.saved_state.text, machine.output and machine.output.uncut),
        )
        return succeed(outcome)


def _stopped_by(cause: Cause[Thrown]) -> Diagnostic:
    if cause.failures:
        return cause.failures[0].diagnostic
    LOG.error("The interpreter failed. This is a bug in codemode", exc_info=cause.to_exception())
    return _CRASHED


def _abandoned(paths: list[str]) -> list[Diagnostic]:
    message = "{} did not stop when it was interrupted, and may still take effect."
    return [Diagnostic("UnfinishedWork", message.format(path)) for path in dict.fromkeys(paths)]

"""One call with no program around it, as when a model calls a tool directly. It takes the same road."""

from __future__ import annotations

from functools import partial

import attrs

from codemode.calls import Invocation
from codemode.calls.flight import Entry, Flight
from codemode.calls.verdict import Aborted, Ok, Verdict, Waiting
from codemode.data import Json
from codemode.execution.landing import land, stall
from codemode.execution.outcome import Outcome
from codemode.execution.paused import Paused
from codemode.execution.road import Road, Runtime
from codemode.tools import ToolError
from effect import Gen, fail_cause, gen, spawner


@gen
def call_directly(runtime: Runtime, id: str, name: str, input: Json) -> Gen[Outcome, ToolError]:
    """An outcome with the tool's output, or one that is paused. Any other ending is the call's own cause."""
    # The limit on calls is a program's.
    road = Road(runtime._replace(limits=attrs.evolve(runtime.limits, max_tool_calls=None)))
    if id in runtime.journal.past.endings:
        verdict: Verdict = runtime.journal.past.verdict(id)
    else:
        verdict = yield from fly_alone(runtime, road, id, name, partial(road.enter, (name,), input))
    if isinstance(verdict, Waiting):
        return Outcome(paused=Paused(tuple(runtime.journal.entries)))
    attachments, notes = road.extras()
    if isinstance(verdict, Ok):
        return Outcome(
            value=verdict.output, tool_calls=(*road.records(),), attachments=(*attachments,), notes=(*notes,)
        )
    return (yield from fail_cause(verdict.cause.map(partial(_with_notes, notes))))


@gen
def fly_alone(
    runtime: Runtime, road: Road, id: str, name: str, entry: Entry, *, is_call: bool = True
) -> Gen[Verdict]:
    """See one entry through to its verdict. One that is not `is_call` leaves no ending in the journal."""
    flight, verdicts, is_pausing = Flight(runtime.scope, (yield from spawner())), list[Verdict](), False

    def receive(invocation: Invocation, verdict: Verdict) -> None:
        verdicts.append(verdict)
        if is_call:
            road.settle(invocation, verdict)

    try:
        if not runtime.scope.abort.is_closed:
            flight.start(id, None, name, entry, receive)
        while not is_pausing:
            flight.changed.clear()
            if verdicts or runtime.scope.abort.is_closed:
                break
            if flight.traffic.is_stalled:
                is_pausing = yield from stall(runtime, flight)
            else:
                yield from flight.changed.wait
    finally:
        # The check before a program leaves that program's calls as they are.
        goes_on = not is_call and bool(verdicts) and isinstance(verdicts[0], Ok)
        yield from land(runtime, road, flight, None if is_call else id, is_pausing=is_pausing or goes_on)
    is_late = not verdicts or (isinstance(verdicts[0], Waiting) and runtime.scope.abort.is_closed)
    return Aborted() if is_late else verdicts[0]


def _with_notes(notes: list[str], error: ToolError) -> ToolError:
    if not notes:
        return error
    noted = ToolError("\n".join([error.message, *notes]))
    noted.__cause__ = error
    return noted

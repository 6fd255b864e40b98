"""How a program's run or a lone call leaves: its calls end or wait, and a decline wins over all else."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from codemode.calls import Invocation
from codemode.calls.flight import Flight
from codemode.calls.verdict import Aborted, Failed, Tunnel
from codemode.execution.road import Road, Runtime
from effect import Effect, Gen, die, gen, succeed, using


def stall(runtime: Runtime, flight: Flight) -> Effect[bool]:
    """Whether to pause now. A run inside a tool only waits, and the run outside may pause that tool."""
    wait = flight.changed.wait.map(lambda _: False)
    if runtime.outer is not None:
        return using(partial(_stalled, runtime.outer), lambda _: wait)
    if not runtime.journal.is_kept:  # It was dropped just now, and the calls that were put off will fail.
        return wait
    # The calls are about to be suspended, and only the journal can bring them back.
    runtime.journal.is_bounded = False
    return succeed(True)


@contextmanager
def _stalled(outer: Invocation) -> Iterator[None]:
    """Each run inside a tool keeps that tool's call busy, but for as long as it is stalled."""
    outer.hold("later", True)
    outer.hold("busy", False)
    try:
        yield
    finally:
        outer.hold("busy", True)
        outer.hold("later", False)


@gen
def land(
    runtime: Runtime, road: Road, flight: Flight, parent_id: str | None, *, is_pausing: bool
) -> Gen[None]:
    """Every ending passes here, so here a tunneled defect is raised."""
    abort, journal = runtime.scope.abort, runtime.journal
    is_pausing = is_pausing and not abort.is_closed
    if not is_pausing and (flight or abort.is_closed):
        # A crash during the clean-up must not let the program go on.
        journal.write("halted", "declined" if isinstance(abort.reason, Tunnel) else "stopped")
    yield from flight.land(suspend=is_pausing)
    reason = abort.reason
    answered = {filed.call_id for filed in journal.requests.values() if filed.state == "declined"}

    def verdict_on(id: str) -> Failed:
        return reason if isinstance(reason, Tunnel) and id in answered else Aborted()

    if not is_pausing or abort.is_closed:
        road.close_the_rest(parent_id, verdict_on)
    road.release()
    if isinstance(reason, Tunnel):
        yield from die(reason.defect)

"""A provider's error is tried again only before any output."""

import pytest

from codemode.session import ModelError, ToolCall
from codemode.session import events as e
from effect import Backoff, TestClock
from tests.session.logs import endings, kinds, of, play, scripted, until
from tests.session.tools import Gate

BUSY = ModelError("overloaded", retryable=True)


async def test_the_delays_back_off_and_obey_the_provider():
    told = ModelError("slow down", retryable=True, retry_after_ms=30_000)
    session, model = scripted([[BUSY], ["", BUSY], [told], ["Hello."]], retry_delays=Backoff(initial=1))
    with TestClock(autojump=True) as clock:
        start = clock.monotonic()
        events = await play(session)
    assert [event.delay_ms for event in of(e.StepRetried, events)] == [1000, 2000, 30_000]
    assert clock.monotonic() - start == 33
    assert len(of(e.StepStarted, events)) == 1
    assert isinstance(events[-1], e.ExecutionSucceeded)
    assert model.requests == [model.requests[0]] * 4


@pytest.mark.parametrize(
    ("steps", "requests"),
    [
        ([[BUSY]] * 9, 3),
        ([[ModelError("overloaded")]] * 9, 1),
        ([["Well", BUSY]] * 9, 1),
        ([[ModelError("overloaded", retryable=True, retry_after_ms=3_600_000)]] * 9, 1),
    ],
    ids=["out of tries", "not retryable", "after output", "told to wait an hour"],
)
async def test_an_error_that_stands_fails_the_step_and_the_turn(steps, requests):
    session, model = scripted(steps, retry_delays=[0, 0])
    events = await play(session)
    assert kinds(events[-2:]) == ["step.failed", "execution.failed"]
    assert events[-1].error == e.Error("provider", "overloaded")
    assert len(model.requests) == requests


async def test_each_step_has_all_its_tries():
    session, _ = scripted([[BUSY], [ToolCall("c1", "nothing")], [BUSY], ["Done."]], retry_delays=[0])
    assert isinstance((await play(session))[-1], e.ExecutionSucceeded)


async def test_a_stream_that_breaks_aborts_the_calls_in_flight():
    gate = Gate()
    session, model = scripted([[ToolCall("c1", "gate"), gate.entered.wait, BUSY], ["Again."]], [gate.tool])
    events = await play(session)
    assert endings(events) == {"c1": "aborted"}
    assert gate.interrupted and len(model.requests) == 1
    assert events[-1].error.type == "provider"


async def test_cancelling_ends_the_wait_between_tries():
    session, model = scripted([[BUSY], ["Never said."]], retry_delays=[3600])
    async with session.send("Go.") as turn:
        await until(turn, e.StepRetried)
        session.cancel()
        assert (await until(turn, e.ExecutionInterrupted)).reason == "cancelled"
    assert len(model.requests) == 1

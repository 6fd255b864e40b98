"""Which runs belong to the call that started them, and what the run outside learns of them."""

import asyncio
import concurrent.futures
import threading
from contextlib import suppress

import pytest

from codemode import CodeMode, Limits, Tool
from codemode.host import Toolbox
from effect import TestClock as Clock
from effect import run, sleep
from permission import DeclinedError, Inbox, Later, Once, Permissions, Reject, Rule

RULES = [Rule("*", "*", "allow"), Rule("guarded", "*", "ask")]
GUARDED = Tool("guarded", lambda _: "paid")


def unwinding_slowly(_, ctx):
    try:
        ctx.require("guarded")
    finally:
        ctx.context.wait()
    return "paid"


@pytest.mark.parametrize("name", ["guarded", "midway"])
async def test_a_task_that_ask_starts_can_resume_the_run(name):
    paused, tasks, unwound = asyncio.get_running_loop().create_future(), [], threading.Event()

    async def reply(request):
        (ready := threading.Event()).set()
        return await toolbox.resume(await paused, {request.id: Once()}, context=ready)

    async def ask(request):
        tasks.append(asyncio.create_task(reply(request)))
        return Later()

    tools = [GUARDED, Tool("midway", unwinding_slowly, idempotent=True)]
    toolbox = Toolbox(tools, permissions=Permissions(RULES, ask=ask))
    paused.set_result((await toolbox.run(f"return tools.{name}()", session="s", context=unwound)).paused)
    assert (await tasks[0]).value == "paid"
    unwound.set()


@pytest.mark.parametrize("session", ["ann", "bob", None])
@pytest.mark.parametrize("is_declined", [True, False])
async def test_a_task_that_outlives_its_handler_is_held_only_by_its_own_persons_no(session, is_declined):
    over, tasks = asyncio.Event(), []

    async def worker():
        await over.wait()
        return await toolbox.run("return 2", session=session)

    async def enqueue(_, ctx):
        tasks.append(asyncio.create_task(worker()))
        await (ctx.require("guarded") if is_declined else over.wait())

    async def refuse(_):
        return Reject()

    toolbox = Toolbox([Tool("enqueue", enqueue)], permissions=Permissions(RULES, ask=refuse))
    with Clock(autojump=True), suppress(DeclinedError):
        await toolbox.run("await tools.enqueue()", session="ann")
    over.set()
    await asyncio.wait(tasks)
    if is_declined and session != "bob":
        assert tasks[0].cancelled()
    else:
        assert tasks[0].result().value == 2


@pytest.mark.parametrize("name", ["plain", "threading_off", "calling_back", "both", "yielding"])
async def test_what_a_declined_handler_goes_on_with_starts_no_run(name):
    loop, inbox, ran = asyncio.get_running_loop(), Inbox(), []
    inner = CodeMode([Tool("pay", ran.append)])
    began, declined, over = threading.Event(), threading.Event(), threading.Event()

    def stubborn(start):
        began.set()
        declined.wait()
        with suppress(asyncio.CancelledError, concurrent.futures.CancelledError):
            start("await tools.pay()")
        over.set()

    def plain(_):
        stubborn(inner.run_sync)

    async def threading_off(_):
        await asyncio.to_thread(plain, _)

    def calling_back(_):
        stubborn(lambda source: asyncio.run_coroutine_threadsafe(inner.run(source), loop).result())

    async def both(_):
        await asyncio.to_thread(calling_back, _)

    def yielding(_):
        yield calling_back(_)

    handlers = (plain, threading_off, calling_back, both, yielding)
    tools = [GUARDED, *(Tool(each.__name__, each) for each in handlers)]
    toolbox = Toolbox(tools, permissions=Permissions(RULES, ask=inbox))
    running = asyncio.create_task(toolbox.run(f"await Promise.all([tools.{name}(), tools.guarded()])"))
    await asyncio.to_thread(began.wait)
    inbox.reply((await inbox.wait())[0].id, Reject())
    with pytest.raises(DeclinedError):
        await running
    declined.set()
    await asyncio.to_thread(over.wait)
    assert ran == []


@pytest.mark.parametrize("depth", [1, 2])
async def test_the_clock_stops_for_as_long_as_a_person_is_asked_in_a_run_inside(depth):
    async def slowly(_):
        await run(sleep(60))
        return Once()

    async def nest(given, ctx):
        source = f"await tools.nest({given - 1})" if given > 1 else "await tools.guarded()"
        assert (await toolbox.run(source, session=ctx.session)).ok
        if given == depth:
            ctx.progress("answered")
            await run(sleep(60))

    async def pay(_):
        return "paid"

    events = []
    toolbox = Toolbox(
        [Tool("guarded", pay), Tool("nest", nest)],
        permissions=Permissions(RULES, ask=slowly),
        limits=Limits(timeout_ms=1000),
        on_call=events.append,
    )
    with Clock(autojump=True) as clock:
        outcome = await toolbox.run(f"await tools.nest({depth})", session="s")
        assert (outcome.error.kind, clock.monotonic()) == ("TimeoutExceeded", pytest.approx(61, abs=0.1))
    assert "answered" in [getattr(each, "data", None) for each in events]


async def test_the_clock_does_not_stop_for_another_sessions_person():
    async def hang(_):
        other = asyncio.create_task(toolbox.run("await tools.guarded()", session="bob"))
        try:
            await run(sleep(60))
        finally:
            other.cancel()

    permissions = Permissions(RULES, ask=Inbox())
    toolbox = Toolbox([GUARDED, Tool("hang", hang)], permissions=permissions, limits=Limits(timeout_ms=1000))
    with Clock(autojump=True):
        assert (await toolbox.run("await tools.hang()", session="ann")).error.kind == "TimeoutExceeded"

"""What a layer's `proceed()` starts ends when the layer gives it up, and at the latest with the layer."""

import asyncio
import threading
from contextlib import suppress

import pytest

from codemode import Attachment, Limits, Tool, ToolError
from codemode.host import Toolbox
from effect import TestClock as Clock
from permission import Always, DeclinedError, Inbox, Permissions, Reject, Rule

RULES = [Rule("*", "*", "allow"), Rule("guarded", "*", "ask")]


def paying(paid):
    def plain(_, ctx):
        ctx.require("guarded")
        paid.append(True)

    async def awaiting(_, ctx):
        await ctx.require("guarded")
        paid.append(True)

    async def threading_off(_, ctx):
        await asyncio.to_thread(plain, _, ctx)

    return [Tool(each.__name__, each) for each in (plain, awaiting, threading_off)]


@pytest.mark.parametrize("name", ["plain", "awaiting", "threading_off"])
async def test_the_request_of_an_attempt_that_was_given_up_is_withdrawn(name):
    async def impatient(ctx, input, proceed):
        first = asyncio.create_task(proceed())
        (stale,) = await inbox.wait()
        first.cancel()
        second = asyncio.create_task(proceed())
        while not (fresh := [each for each in inbox.waiting() if each.id != stale.id]):
            await asyncio.sleep(0)
        await asyncio.wait([first])
        for _ in range(20):
            await asyncio.sleep(0)
        waiting.extend(inbox.waiting())
        inbox.reply(fresh[0].id, Always())
        return await second

    inbox, paid, waiting = Inbox(), [], []
    toolbox = Toolbox(paying(paid), permissions=Permissions(RULES, ask=inbox), around=[impatient])
    assert (await toolbox.run(f"await tools.{name}()")).ok
    assert (len(waiting), paid) == (1, [True])


async def test_a_generator_that_a_layer_gave_up_is_read_no_further():
    began, go_on, closed, given = threading.Event(), threading.Event(), threading.Event(), []

    def rows(_):
        try:
            began.set()
            go_on.wait()
            for row in range(100):
                given.append(row)
                yield row
        finally:
            closed.set()

    async def impatient(ctx, input, proceed):
        attempt = asyncio.create_task(proceed())
        await asyncio.to_thread(began.wait)
        attempt.cancel()

    await Toolbox([Tool("rows", rows)], around=[impatient]).run("await tools.rows()")
    go_on.set()
    await asyncio.to_thread(closed.wait)
    assert given == [0]


@pytest.mark.parametrize("ending", ["a decline", "a timeout", "the layer's return"])
async def test_a_proceed_in_a_task_of_its_own_does_not_outlive_its_layer(ending):
    log, tasks, began = [], [], asyncio.Event()

    async def slow(_):
        began.set()
        try:
            await asyncio.Event().wait()
        finally:
            await asyncio.sleep(0)
            log.append("cleaned up")

    async def leaky(ctx, input, proceed):
        tasks.append(asyncio.create_task(proceed()))
        await (began.wait() if ending == "the layer's return" else asyncio.wait(tasks))
        return "cached"

    async def refuse(_):
        await began.wait()
        return Reject()

    toolbox = Toolbox(
        [Tool("slow", slow), Tool("guarded", str)],
        permissions=Permissions(RULES, ask=refuse),
        limits=Limits(timeout_ms=1000),
        around=[leaky],
    )
    beside = "tools.guarded();" if ending == "a decline" else ""
    with Clock(autojump=True), suppress(DeclinedError):
        log.append((await toolbox.run(f"{beside} return tools.slow()")).value)
    assert log == ["cleaned up", *{"a timeout": [None], "the layer's return": ["cached"]}.get(ending, [])]
    assert tasks[0].cancelled()


async def test_a_layers_ending_waits_for_an_attempts_clean_up_only_so_long(caplog):
    began, release = asyncio.Event(), asyncio.Event()

    async def stubborn(_):
        began.set()
        try:
            await release.wait()
        finally:
            await release.wait()

    async def fallback(ctx, input, proceed):
        attempt = asyncio.create_task(proceed())
        await began.wait()
        attempt.cancel()
        return "fallback"

    with Clock(autojump=True) as clock:
        outcome = await Toolbox([Tool("it", stubborn)], around=[fallback]).run("return tools.it()")
        assert (outcome.value, clock.monotonic()) == ("fallback", pytest.approx(2, abs=0.1))
    release.set()
    assert "is abandoned" in caplog.text


async def test_only_the_attempt_that_succeeds_attaches_its_files():
    tries = []

    async def flaky(_, ctx):
        tries.append(True)
        ctx.attach(Attachment(b"%d" % len(tries), "text/plain"))
        if len(tries) == 1:
            raise ToolError("busy")

    async def retry(ctx, input, proceed):
        with suppress(ToolError):
            return await proceed()
        return await proceed()

    outcome = await Toolbox([Tool("it", flaky)], around=[retry, retry]).run("await tools.it()")
    assert [each.data for each in outcome.attachments] == [b"2"]


async def test_no_layer_hides_a_require_that_was_never_awaited():
    async def forgetful(_, ctx):
        ctx.require("guarded")

    async def fallback(ctx, input, proceed):
        with suppress(Exception):
            return await proceed()

    outcome = await Toolbox([Tool("it", forgetful)], around=[fallback]).run("await tools.it()")
    assert outcome.error.message == "Tool execution failed"

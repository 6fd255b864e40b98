"""`ctx.require` in every kind of handler, and what else a handler has of its call."""

from __future__ import annotations

import asyncio
from contextvars import ContextVar
from dataclasses import dataclass

import pytest

from codemode import CodeMode, Tool, ToolContext, ToolError, tool
from codemode.calls import Invocation
from codemode.host import Toolbox
from effect import Effect, attempt, fail, gather, gen, never, run, sleep, succeed
from effect import TestClock as Clock
from effect import blocking as on_thread
from permission import DeclinedError, Once, Permissions, Reject, Rule

RULES = [Rule("*", "*", "allow"), Rule("block", "*", "deny"), Rule("ask", "*", "ask")]


def guarded(*tools, reply=None, **options):
    async def ask(_):
        return reply or Reject()

    return Toolbox(tools, permissions=Permissions(RULES, ask=ask), **options)


async def awaiting(action, ctx):
    await ctx.require(action, ["a.txt"])
    return "edited"


def blocking(action, ctx):
    ctx.require(action, ["a.txt"])
    return "edited"


@gen
def yielding(action, ctx):
    yield from ctx.require(action, ["a.txt"])
    return "edited"


def describing(action, ctx) -> Effect[str, object]:
    return ctx.require(action, ["a.txt"]).map(lambda _: "edited")


async def threading_off(action, ctx):
    return await asyncio.to_thread(blocking, action, ctx)


HANDLERS = [awaiting, blocking, yielding, describing, threading_off]


@pytest.mark.parametrize("handler", HANDLERS)
async def test_require_works_in_every_kind_of_handler(handler):
    def attempt(action):
        source = f"try {{ return await tools.edit('{action}') }} catch (e) {{ return e.message }}"
        return guarded(Tool("edit", handler)).run(source)

    assert (await attempt("allow")).value == "edited"
    assert (await attempt("block")).value == "Permission denied: a rule blocks block on 'a.txt'"
    with pytest.raises(DeclinedError):
        await attempt("ask")


@pytest.mark.parametrize("handler", HANDLERS)
async def test_require_fails_without_a_toolbox(handler):
    outcome = await CodeMode([Tool("edit", handler)]).run("await tools.edit('allow')")
    assert "needs a permission" in outcome.error.message


async def test_require_blocks_again_once_a_describing_handler_has_returned():
    """A thread's id is used again, so the work that a handler described may run on that handler's own."""

    def described(_, ctx) -> Effect[str, object]:
        return sleep(0.001).then(on_thread(lambda: done.append(blocking("block", ctx))))

    done = []
    for _ in range(20):
        outcome = await guarded(Tool("edit", described)).run("await tools.edit()")
        assert (done, "a rule blocks" in outcome.error.message) == ([], True)


async def test_a_yes_to_another_input_is_no_yes_in_mid_handler():
    outcome = await guarded(Tool("edit", awaiting), reply=Once(input="b.txt")).run("await tools.edit('ask')")
    assert 'Use this input in its place: "b.txt"' in outcome.error.message


@dataclass
class Awaitable:
    name: str


def named_like_a_future(action, ctx) -> Awaitable:
    ctx.require(action)
    raise AssertionError("it went on")


def of_an_unknown_type(action, ctx) -> Effectual:  # noqa: F821
    ctx.require(action)
    raise AssertionError("it went on")


@pytest.mark.parametrize("handler", [named_like_a_future, of_an_unknown_type])
async def test_only_a_real_effect_or_awaitable_makes_require_lazy(handler):
    assert (
        "a rule blocks"
        in (await guarded(Tool("edit", handler)).run("await tools.edit('block')")).error.message
    )


async def forgetful(_, ctx):
    ctx.require("allow")


async def once_of_twice(_, ctx):
    ctx.require("allow", "a")
    await ctx.require("allow", "b")


def dropping(_, ctx) -> Effect[None]:
    ctx.require("allow")
    return succeed(None)


@pytest.mark.parametrize("handler", [forgetful, once_of_twice, dropping])
async def test_a_require_that_was_never_run_fails_its_call(handler, caplog):
    outcome = await guarded(Tool("edit", handler)).run("await tools.edit()")
    assert outcome.error.message == "Tool execution failed"
    assert "never awaited require('allow')" in caplog.text


async def test_a_decline_that_a_tool_made_a_typed_failure_is_still_a_decline():
    with pytest.raises(DeclinedError):
        await guarded(Tool("edit", lambda _: fail(DeclinedError()))).run("await tools.edit().catch(() => {})")


async def test_every_error_of_a_task_group_is_read_if_all_are_expected():
    async def both(_):
        raise ExceptionGroup("two", [ToolError("no stock"), KeyError("card")])

    source = "await tools.it()"
    assert (
        await CodeMode([Tool("it", both, raises=KeyError)]).run(source)
    ).error.message == "no stock\n'card'"
    assert (await CodeMode([Tool("it", both)]).run(source)).error.message == "Tool execution failed"
    mixed = Tool("it", lambda _: gather([fail(ToolError("no stock")), fail("private")]))
    assert (await CodeMode([mixed]).run(source)).error.message == "Tool execution failed"


async def test_or_die_hides_even_a_tool_error_that_was_raised():
    def look_up():
        raise ToolError("private")

    outcome = await Toolbox([Tool("it", lambda _: attempt(look_up, ToolError).or_die())]).run(
        "await tools.it()"
    )
    assert "private" not in outcome.to_text()


async def test_every_handler_has_the_callers_context_variables_and_its_own_call():
    user = ContextVar("user")

    def plain(_, ctx):
        return [user.get(), Invocation.current().id == ctx.id, ctx.context]

    async def asynchronous(_, ctx):
        return plain(_, ctx)

    @gen
    def effectful(_, ctx):
        return (yield from succeed(plain(_, ctx)))

    user.set("ada")
    mode = CodeMode([Tool("a", plain), Tool("b", asynchronous), Tool("c", effectful)])
    outcome = await mode.run("return Promise.all([tools.a(), tools.b(), tools.c()])", context="acme")
    assert outcome.value == [["ada", True, "acme"]] * 3
    assert Invocation.current() is None


async def test_an_endless_generator_is_refused_and_closed(monkeypatch):
    monkeypatch.setattr("codemode.calls.handlers.MAX_YIELDED", 10)
    closed = []

    async def endless(_):
        try:
            while True:
                yield 1
        finally:
            closed.append(True)

    assert (
        "more than 10 items" in (await CodeMode([Tool("it", endless)]).run("await tools.it()")).error.message
    )
    assert closed == [True]


async def test_a_direct_call_bounds_its_clean_up():
    started = asyncio.Event()

    @tool
    async def endless(ctx: ToolContext) -> None:
        started.set()
        return never().ensuring(never())

    with Clock(autojump=True) as clock:
        running = asyncio.ensure_future(run(Toolbox([endless], direct=["endless"]).call("endless", {})))
        await started.wait()
        await clock.advance(1)
        running.cancel()
        await asyncio.wait([running])
        assert (running.cancelled(), clock.monotonic()) == (True, pytest.approx(3))

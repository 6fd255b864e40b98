"""The hooks that a host builds on: a guard, `require`, mapped failures, and direct calls."""

import asyncio
from contextvars import ContextVar

import pytest
from returns.io import IOFailure, IOSuccess

from codemode import CodeMode, Tool, ToolContext, ToolError, tool
from codemode.execution import Refused, Reply, Runtime, call_tool, execute, run_to_end
from codemode.tools import Catalog, Invocation, message_of
from effect import Cause, Die, Effect, die, fail, gen, never, run, succeed, to_result
from effect import TestClock as Clock


class Blocked(Exception):
    pass


class Declined(Exception):
    pass


ANSWERS = {"allow": succeed(None), "block": fail(Blocked("not allowed"))}


def runtime(*tools, **hooks):
    return Runtime(
        Catalog(tools),
        tunnels=lambda defect: isinstance(defect, Declined),
        require=lambda call, action, resources: ANSWERS.get(action) or die(Declined()),
        map_failure=lambda error: ToolError(message_of(error)),
        **hooks,
    )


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


@pytest.mark.parametrize("handler", [awaiting, blocking, yielding, describing])
async def test_require_works_in_every_kind_of_handler(handler):
    def attempt(action):
        source = f"try {{ return await tools.edit('{action}') }} catch (e) {{ return e.message }}"
        return run_to_end(execute(source, runtime(Tool("edit", handler))))

    assert (await attempt("allow")).value == "edited"
    assert (await attempt("block")).value == "not allowed"
    with pytest.raises(Declined):
        await attempt("ask")


@pytest.mark.parametrize("handler", [awaiting, blocking, yielding, describing])
async def test_require_fails_without_a_toolbox(handler):
    outcome = await CodeMode([Tool("edit", handler)]).run("await tools.edit('allow')")
    assert "needs a permission" in outcome.error.message


async def test_a_forgotten_await_on_require_is_logged(caplog):
    async def forgetful(_, ctx):
        ctx.require("block")

    await run_to_end(execute("await tools.edit()", runtime(Tool("edit", forgetful))))
    assert "never awaited require('block')" in caplog.text


async def test_a_tools_own_except_cannot_lose_a_decline():
    async def careless(_, ctx):
        try:
            await ctx.require("ask")
        except Exception:
            return "could not edit"

    edit = Tool("edit", careless)
    with pytest.raises(Declined):
        await run_to_end(execute("await tools.edit()", runtime(edit)))
    with pytest.raises(Declined):
        await run_to_end(call_tool(edit, {}, runtime(edit), call_id="c1"))


async def test_guard_sees_valid_input_with_its_defaults_before_the_handler():
    seen = []

    @tool
    def read(path: str = ".env") -> None:
        seen.append("read")

    def guard(call):
        seen.append((call.id, call.parent_id, call.session, call.input))
        return ANSWERS["block"]

    source = "await tools.read({path: 1}).catch(() => {}); await tools.read()"
    outcome = await run_to_end(execute(source, runtime(read, guard=guard, session="s1"), call_id="c1"))
    assert (outcome.error.message, seen) == ("not allowed", [("c1.1", "c1", "s1", {"path": ".env"})])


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


@tool
async def add(a: int, ctx: ToolContext, b: int = 1) -> int:
    return a + b


async def test_direct_call_gives_its_output():
    assert await run(call_tool(add, {"a": 2}, runtime(), call_id="c1")) == IOSuccess(Reply(3, ()))


async def test_direct_call_refuses_bad_input():
    (error,) = to_result(await run(call_tool(add, {}, runtime(), call_id="c1"))).failure().failures
    assert isinstance(error, Refused) and error.diagnostic.kind == "InvalidToolInput"


async def test_direct_call_keeps_its_defect_and_takes_the_runtimes_raises():
    error = KeyError("id")

    def crash(_):
        raise error

    it = Tool("it", crash)
    assert await run(call_tool(it, {}, runtime(), call_id="c1")) == IOFailure(Cause([Die(error)]))
    declared = await run(call_tool(it, {}, runtime(raises=(KeyError,)), call_id="c1"))
    assert to_result(declared).failure().failures[0].message == "'id'"


async def test_direct_call_bounds_its_clean_up():
    started = asyncio.Event()

    async def endless(_):
        started.set()
        return never().ensuring(never())

    with Clock(autojump=True) as clock:
        running = asyncio.ensure_future(run(call_tool(Tool("it", endless), {}, runtime(), call_id="c1")))
        await started.wait()
        await clock.advance(1)
        running.cancel()
        await asyncio.wait([running])
        assert (running.cancelled(), clock.monotonic()) == (True, pytest.approx(3))

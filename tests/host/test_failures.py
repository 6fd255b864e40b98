"""What each ending of a tool becomes under a `Toolbox`, called directly and from a program."""

import asyncio
import sys

import attrs
import pytest
from returns.io import IOFailure
from returns.result import Failure

from codemode import CallEnded, Tool, ToolContext, ToolError
from codemode.host import Toolbox, question
from effect import Die, Fail, die, fail, from_async, interrupt, run, to_result
from permission import DeclinedError, Permissions, QuestionCancelledError, Reject, Rule

CATCHING = "try { await tools.plugin() } catch (error) { return error.message }"


@attrs.frozen
class TransportClosed:
    message: str


class TransportError(Exception): ...


def toolbox_of(handler, **options):
    return Toolbox([Tool("plugin", handler)], direct=["plugin"], **options)


async def reasons_of(effect):
    return to_result(await run(effect)).failure().reasons


def raising(error):
    async def handler(_):
        raise error

    return handler


@pytest.mark.parametrize(
    ("handler", "message"),
    [
        (raising(ToolError("quota")), "quota"),
        (raising(TransportError("closed")), "closed"),
        (raising(TransportError()), "TransportError"),
        (lambda _: fail(TransportClosed("closed")), "closed"),
        (lambda _: Failure(TransportClosed("closed")), "closed"),
        (lambda _: IOFailure("closed"), "closed"),
    ],
)
async def test_a_typed_failure_becomes_a_tool_error_with_its_message(handler, message):
    toolbox = toolbox_of(handler, raises=[TransportError])
    (reason,) = await reasons_of(toolbox.call("plugin", {}))
    assert (
        isinstance(reason, Fail) and isinstance(reason.error, ToolError) and reason.error.message == message
    )
    assert (await toolbox.run(CATCHING)).value == message


async def test_a_killed_transport_fails_its_call_with_the_real_message():
    async def talk():
        child = await asyncio.create_subprocess_exec(sys.executable, "-c", "input()", stdin=-1, stdout=-1)
        child.kill()
        await child.communicate()
        return child.returncode

    toolbox = toolbox_of(
        lambda _: from_async(talk).bind(lambda code: fail(TransportClosed(f"exited with {code}")))
    )
    assert (await toolbox.run(CATCHING)).value == "exited with -9"


async def test_a_defect_stays_a_defect_and_only_the_host_sees_it(caplog):
    defect, events = RuntimeError("secret-token"), []
    toolbox = toolbox_of(raising(defect), on_call=events.append)
    assert await reasons_of(toolbox.call("plugin", {})) == (Die(defect),)
    outcome = await toolbox.run(CATCHING)
    assert outcome.value == "Tool execution failed" and "secret-token" not in outcome.to_text()
    assert [event.cause.defects for event in events if isinstance(event, CallEnded)] == [(defect,)] * 2
    assert "secret-token" in caplog.text


async def test_an_interrupt_stays_an_interrupt():
    toolbox = toolbox_of(lambda _: interrupt())
    for name, input in [("plugin", {}), ("execute", {"code": CATCHING})]:
        assert to_result(await run(toolbox.call(name, input))).failure().is_interrupted


async def test_a_decline_comes_out_of_execute_as_that_very_defect():
    decline = DeclinedError()
    toolbox = toolbox_of(lambda _: die(decline), raises=[Exception])
    assert await reasons_of(toolbox.call("execute", {"code": CATCHING})) == (Die(decline),)
    with pytest.raises(DeclinedError) as raised:
        await toolbox.run(CATCHING)
    assert raised.value is decline


async def say_no(request):
    return Reject()


CALLS = [
    ("plugin", {}),
    ("execute", {"code": "return await tools.plugin()"}),
    ("execute", {"code": "try { await tools.plugin() } catch {} finally { await tools.after() }"}),
    ("execute", {"code": "tools.plugin(); return 'done'"}),
]


@pytest.mark.parametrize(("name", "input"), CALLS)
@pytest.mark.parametrize("where", ["guard", "async tool", "plain tool", "effect", "own require"])
async def test_a_decline_ends_every_kind_of_call_alike(where, name, input):
    ran = []
    rules = [Rule("*", "*", "allow"), Rule("plugin" if where == "guard" else "edit", "*", "ask")]
    permissions = Permissions(rules, ask=say_no)

    async def swallowing(_, ctx: ToolContext):
        try:
            await ctx.require("edit", ["a.txt"])
        except Exception:
            return "carried on"

    def swallowing_on_a_thread(_, ctx: ToolContext):
        try:
            ctx.require("edit", ["a.txt"])
        except Exception:
            return "carried on"

    async def ignoring_the_exit(_):
        await run(permissions.require("edit", ["a.txt"], session="s1"))

    handlers = {
        "guard": ran.append,
        "async tool": swallowing,
        "plain tool": swallowing_on_a_thread,
        "effect": lambda _: permissions.require("edit").exit().map(lambda _: "carried on"),
        "own require": ignoring_the_exit,
    }
    tools = [Tool("plugin", handlers[where]), Tool("after", ran.append)]
    toolbox = Toolbox(tools, permissions=permissions, direct=["plugin"], raises=[Exception])
    cause = to_result(await run(toolbox.call(name, input, session="s1"))).failure()
    assert [type(defect) for defect in cause.defects] == [DeclinedError]
    assert ran == []


async def test_dismissing_a_question_aborts_the_program():
    async def dismiss(_):
        return None

    with pytest.raises(QuestionCancelledError):
        await Toolbox([question(dismiss)]).run("try { await tools.question({question: 'Which?'}) } catch {}")

"""A person's "no" stops the step, wherever it is said."""

import asyncio

import pytest

from codemode import Limits, Tool, ToolContext, tool
from codemode.host import Toolbox, question
from codemode.session import Finish, ScriptedModel, Session, ToolCall, ToolReply, Usage
from codemode.session import events as e
from effect import Gen, TestClock, die, gen
from permission import Always, DeclinedError, Inbox, Once, Permissions, Reject, Rule
from tests.session.logs import check, endings, kinds, of, play, program, scripted, until
from tests.session.tools import Gate, counted, echo, replying

ALLOW = Rule("*", "*", "allow")
WAYS = {
    "direct": ToolCall("c1", "risky"),
    "in a program": program("await tools.risky({}); await tools.after({})"),
    "in try": program(
        "try { await tools.risky({}) } catch { await tools.after({}) } finally { tools.after({}) }"
    ),
    "unawaited": program("tools.risky({}); return 'done'"),
}


@tool("risky")
async def swallowing(ctx: ToolContext) -> str:
    """Ask, and pretend that all went well."""
    try:
        await ctx.require("edit", ["a.txt"])
    except Exception:
        return "fine"
    return "edited"


@tool("risky")
async def lingering(ctx: ToolContext) -> None:
    """Ask, and carry on for ever."""
    try:
        await ctx.require("edit", ["a.txt"])
    except Exception:
        await asyncio.Event().wait()


@tool("risky")
@gen
def declining_at_once() -> Gen[None]:
    """Decline, with no turn of the loop."""
    yield from die(DeclinedError())


async def dismiss(question):
    return None


DECLINERS = {
    "dies": (Tool("risky", lambda _: die(DeclinedError())), []),
    "is refused": (echo.replace(path="risky"), [Rule("risky", "*", "ask")]),
    "catches Exception": (swallowing, [Rule("edit", "*", "ask")]),
    "catches Exception and runs on": (lingering, [Rule("edit", "*", "ask")]),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("decliner", DECLINERS)
async def test_a_decline_ends_the_turn_alike(decliner, way):
    risky, rules = DECLINERS[decliner]
    runs = []
    permissions = Permissions([ALLOW, *rules], ask=replying(Reject()))
    session, model = scripted(
        [[WAYS[way]], ["Never said."]], [risky, counted("after", runs)], permissions=permissions
    )

    events = await play(session)

    assert set(endings(events).values()) == {"permission.rejected"}
    assert events[-1].to_json() == {
        "seq": len(events),
        "time": events[-1].time,
        "type": "session.execution.interrupted",
        "reason": "declined",
    }
    assert len(model.requests) == 1
    assert runs == []


@pytest.mark.parametrize("has_begun", [True, False])
async def test_the_model_learns_whether_a_declined_direct_call_had_begun(has_begun):
    rules = [ALLOW, Rule("edit" if has_begun else "risky", "*", "ask")]
    permissions = Permissions(rules, ask=replying(Reject()))
    session, model = scripted([[WAYS["direct"]], ["Noted."]], [swallowing], permissions=permissions)
    await play(session)
    await play(session)
    (reply,) = [each for each in model.requests[-1].messages if isinstance(each, ToolReply)]
    assert ("risky({}): failed, and may have taken effect" in reply.text) == has_begun


async def test_a_dismissed_question_is_a_decline():
    session, _ = scripted([[ToolCall("c1", "question", {"question": "Which?"})]], [question(dismiss)])
    events = await play(session)
    assert endings(events) == {"c1": "permission.rejected"}
    assert events[-1].reason == "declined"


async def test_a_decline_aborts_its_siblings_and_the_models_stream():
    direct, nested = Gate("direct"), Gate("nested")
    lines = [ToolCall("c1", "direct"), program("await tools.nested({})", "c2")]
    lines += [direct.entered.wait, nested.entered.wait, ToolCall("c3", "echo"), asyncio.Event().wait]
    permissions = Permissions([ALLOW, Rule("echo", "*", "ask")], ask=replying(Reject()))
    session, _ = scripted([lines], [direct.tool, nested.tool, echo], permissions=permissions)

    events = await play(session)

    assert endings(events) == {
        "c1": "aborted",
        "c2": "aborted",
        "c2.1": "aborted",
        "c3": "permission.rejected",
    }
    assert direct.interrupted and nested.interrupted
    assert events[-1].reason == "declined"


async def test_a_handler_whose_task_is_already_waiting_to_run_does_not_begin_after_a_decline(monkeypatch):
    monkeypatch.setattr("effect._scheduler._SLICE_SECONDS", 60)  # Both calls start before the loop turns.
    runs = []
    lines = [ToolCall("c1", "after"), ToolCall("c2", "risky")]
    session, _ = scripted([lines], [counted("after", runs), declining_at_once])
    events = await play(session)
    assert (endings(events), runs) == ({"c1": "aborted", "c2": "permission.rejected"}, [])


async def test_the_next_turn_reads_of_the_decline_and_the_tokens_are_counted():
    permissions = Permissions(ask=replying(Reject()))
    steps = [[ToolCall("c1", "echo"), Finish("tool-calls", Usage(7, 3))], ["As you wish."]]
    session, model = scripted(steps, [echo], permissions=permissions)

    await play(session)
    assert session.state.usage == Usage(7, 3)
    await play(session, "Leave it.")

    [reply] = of(ToolReply, model.requests[1].messages)
    assert reply.is_error and "declined" in reply.text


@pytest.mark.parametrize(
    ("permissions", "says"),
    [
        (Permissions(ask=replying(Reject("use the archive"))), "use the archive"),
        (Permissions([Rule("echo", "*", "deny")]), "Permission denied"),
    ],
)
async def test_a_correction_or_a_block_reaches_the_model(permissions, says):
    session, model = scripted([[ToolCall("c1", "echo")], ["Right."]], [echo], permissions=permissions)
    events = await play(session)
    assert endings(events) == {"c1": "tool.execution"}
    assert says in model.requests[1].messages[-1].text
    assert isinstance(events[-1], e.ExecutionSucceeded)


async def test_a_request_is_withdrawn_when_the_turn_is_cancelled():
    inbox = Inbox()
    session, _ = scripted([[program("await tools.echo({})")]], [echo], permissions=Permissions(ask=inbox))
    async with session.send("Go.") as turn:
        asked = await until(turn, e.PermissionAsked)
        assert session.state.waiting == (asked,)
        assert (asked.call_id, asked.action, asked.resources) == ("c1.1", "echo", ("*",))
        session.cancel()
        rest = [event async for event in turn]
    assert kinds(rest)[0] == "permission.withdrawn"
    assert session.state.waiting == inbox.waiting() == ()
    await check(session)


async def test_an_answer_after_the_time_limit_does_not_time_the_program_out():
    inbox = Inbox()
    steps = [[program("return await tools.echo('late')")], ["Done."]]
    session, _ = scripted(steps, [echo], permissions=Permissions(ask=inbox), limits=Limits(timeout_ms=1000))
    with TestClock() as clock:
        async with session.send("Go.") as turn:
            asked = await until(turn, e.PermissionAsked)
            await clock.advance(3600)
            inbox.reply(asked.request_id, Once())
            settled = await until(turn, e.ToolSuccess), await until(turn, e.ToolSuccess)
    assert settled[1].output["value"] == "late"


async def test_two_users_of_one_toolbox_do_not_reach_each_other():

    @tool("whoami")
    async def whoami(ctx: ToolContext) -> str:
        """Name the user."""
        return ctx.context

    inbox = Inbox()
    toolbox = Toolbox([whoami], permissions=Permissions(ask=inbox))
    twice = [[program("return [await tools.whoami(), await tools.whoami()]")], ["Done."]]
    sessions = {name: Session(ScriptedModel(twice), toolbox, id=name) for name in ("ann", "bob", "cy")}
    turns = {name: asyncio.create_task(play(session, context=name)) for name, session in sessions.items()}
    asked = {name: (await inbox.wait(name))[0] for name in sessions}

    inbox.reply(asked["ann"].id, Always())
    assert of(e.ToolSuccess, await turns["ann"])[-1].output["value"] == ["ann", "ann"]
    inbox.reply(asked["bob"].id, Reject())
    assert (await turns["bob"])[-1].reason == "declined"

    assert inbox.waiting() == (asked["cy"],)
    inbox.reply(asked["cy"].id, Always())
    assert of(e.ToolSuccess, await turns["cy"])[-1].output["value"] == ["cy", "cy"]

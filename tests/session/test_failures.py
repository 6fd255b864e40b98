"""Every call settles, however its tool ends."""

import asyncio
import sys

import attrs
import pytest
from returns.result import Failure

from codemode import Tool
from codemode.host import Toolbox
from codemode.session import ScriptedModel, Session, ToolCall, ToolReply
from codemode.session import events as e
from effect import Die, fail, from_async, interrupt, run, to_result
from tests.session.logs import check, endings, log_of, of, play, program, scripted, until
from tests.session.tools import Gate, echo

LOST = "the plugin's process exited with -9"


@attrs.frozen
class TransportLost:
    message: str


class TransportError(Exception):
    pass


class Plugin:
    """A real process that takes a request and never answers it."""

    def __init__(self):
        self.has_request = asyncio.Event()

    async def request(self):
        code = "import sys; print(sys.stdin.readline(), end='', flush=True); sys.stdin.read()"
        pipe = asyncio.subprocess.PIPE
        self.process = await asyncio.create_subprocess_exec(
            sys.executable, "-Sc", code, stdin=pipe, stdout=pipe
        )
        self.process.stdin.write(b"request\n")
        await self.process.stdout.readline()
        self.has_request.set()
        await self.process.stdout.read()
        return f"the plugin's process exited with {await self.process.wait()}"

    def failing_effect(self):
        return Tool("plugin", lambda _: from_async(self.request).bind(lambda why: fail(TransportLost(why))))

    def returned_failure(self):
        async def handler(_):
            return Failure(TransportLost(await self.request()))

        return Tool("plugin", handler)

    def declared_exception(self, raises=(TransportError,)):
        async def handler(_):
            raise TransportError(await self.request())

        return Tool("plugin", handler, raises=raises)


async def kill_in_mid_call(plugin, tool, call):
    session, model = scripted([[call], ["It is down."]], [tool])
    before = asyncio.all_tasks()
    turn = asyncio.create_task(play(session))
    await plugin.has_request.wait()
    plugin.process.kill()
    events = await turn
    assert isinstance(events[-1], e.ExecutionSucceeded)
    assert asyncio.all_tasks() <= before
    [failed] = of(e.ToolFailed, events)
    return failed.to_json(), model.requests[1].messages[-1]


CALLS = pytest.mark.parametrize("call", [ToolCall("c1", "plugin"), program("await tools.plugin({})")])


@CALLS
@pytest.mark.parametrize("way", [Plugin.failing_effect, Plugin.returned_failure, Plugin.declared_exception])
async def test_a_killed_transport_settles_with_its_real_message(way, call):
    plugin = Plugin()
    failed, reply = await kill_in_mid_call(plugin, way(plugin), call)
    assert (failed["type"], failed["error"]) == (
        "session.tool.failed",
        {"type": "tool.execution", "message": LOST},
    )
    assert reply.is_error and LOST in reply.text


@CALLS
async def test_an_undeclared_exception_settles_sanitized(call, caplog):
    plugin = Plugin()
    failed, reply = await kill_in_mid_call(plugin, plugin.declared_exception(raises=()), call)
    assert failed["error"] == {"type": "unknown", "message": "Tool execution failed"}
    assert LOST not in reply.text
    assert LOST in caplog.text


STRAY = TransportError("nobody mapped this")


class Leaky(Toolbox):
    """A runtime that lets one tool's typed failure past."""

    def call(self, name, input, **options):
        return fail(STRAY) if name == "leak" else super().call(name, input, **options)


def leaking(gate):
    model = ScriptedModel([[ToolCall("c1", "gate"), gate.entered.wait, ToolCall("c2", "leak")], ["Again."]])
    return Session(model, Leaky([gate.tool], direct=["gate"])), model


async def test_a_stray_typed_failure_is_a_defect_and_fails_its_calls():
    session, model = leaking(gate := Gate())

    exit = await run(session.turn("Go."))

    assert to_result(exit).failure().reasons == (Die(STRAY),)
    events = await log_of(session)
    assert endings(events) == {"c1": "aborted", "c2": "unknown"}
    assert isinstance(events[-1], e.ExecutionFailed)
    assert gate.interrupted and len(model.requests) == 1
    assert isinstance((await play(session))[-1], e.ExecutionSucceeded)


async def test_send_raises_a_defect_after_the_last_event():
    session, _ = leaking(Gate())
    events = []
    with pytest.raises(TransportError):
        async for event in session.send("Go."):
            events.append(event)
    assert isinstance(events[-1], e.ExecutionFailed)


@pytest.mark.parametrize(("line", "raised"), [(KeyError("bug"), KeyError), (42, TypeError)])
async def test_a_bug_in_the_model_is_raised_and_aborts_the_calls(line, raised):
    gate = Gate()
    session, _ = scripted([[ToolCall("c1", "gate"), gate.entered.wait, line]], [gate.tool])
    with pytest.raises(raised):
        await play(session)
    assert endings(await log_of(session)) == {"c1": "aborted"}
    await check(session)


@pytest.mark.parametrize("call", [ToolCall("c1", "stop"), program("try { await tools.stop() } catch {}")])
async def test_a_tool_that_interrupts_itself_cancels_the_turn(call):
    session, _ = scripted([[call]], [Tool("stop", lambda _: interrupt())])
    events = await play(session)
    assert set(endings(events).values()) == {"aborted"}
    assert events[-1].reason == "cancelled"


async def test_a_call_settles_without_waiting_for_its_siblings():
    gate = Gate()
    broken = Tool("broken", lambda _: fail(TransportLost("gone")))
    session, _ = scripted(
        [[ToolCall("c1", "gate"), ToolCall("c2", "broken")], ["Done."]], [gate.tool, broken]
    )
    async with session.send("Go.") as turn:
        assert (await until(turn, e.ToolFailed)).call_id == "c2"
        gate.opened.set()
        await until(turn, e.ExecutionSucceeded)
    assert [reply.text for reply in of(ToolReply, session.messages)] == ["passed", "gone"]


@pytest.mark.parametrize(
    "arguments",
    ['{"a": ', "{'a': 1}", '{"a": NaN}', '{"a": 1e999}', "[" * 200 + "]" * 200, "[" * 100_000, "9" * 5000],
)
async def test_unreadable_arguments_fail_that_call_alone(arguments):
    session, _ = scripted([[ToolCall("c1", "echo", arguments), ToolCall("c2", "echo", "")], ["Oh."]], [echo])
    events = await play(session)
    assert endings(events) == {"c1": "tool.input-json", "c2": "success"}
    assert "one whole JSON object" in of(e.ToolFailed, events)[0].error.message
    assert of(e.ToolSuccess, events)[0].output == {}


@pytest.mark.parametrize(
    ("call", "says"),
    [(ToolCall("c1", "ecko"), "execute, echo"), (ToolCall("c1", "execute", {"js": "1"}), '"code"')],
)
async def test_a_wrong_name_or_shape_says_how_to_call(call, says):
    session, model = scripted([[call, ToolCall("c2", "echo")], ["Oh."]], [echo])
    assert endings(await play(session)) == {"c1": "tool.execution", "c2": "success"}
    assert says in model.requests[1].messages[-2].text


async def test_a_failed_program_is_a_settled_call_whose_text_is_the_diagnostic():
    session, model = scripted([[program("throw new Error('no such row')")], ["Oh."]])
    assert endings(await play(session)) == {"c1": "success"}
    reply = model.requests[1].messages[-1]
    assert reply.is_error and "no such row" in reply.text

"""A run's calls, its events and its outcome."""

import asyncio

import pytest

from codemode import Attachment, CallEnded, CallProgress, CallStarted, CodeMode, Limits, Tool, ToolError, tool
from effect import run, to_result


async def echo(given):
    return given


async def hang(_):
    await asyncio.Event().wait()


async def boom(_):
    raise ToolError("quota used up")


@tool("orders.lookup")
async def lookup(id: str, verbose: bool = False) -> str:
    return id


TOOLS = [Tool("echo", echo), Tool("hang", hang), Tool("boom", boom), lookup, Tool("orders.refund", echo)]
MODE = CodeMode(TOOLS)


async def test_success_has_only_the_keys_that_say_something():
    assert (await MODE.run("return await tools.echo()")).to_json() == {
        "ok": True,
        "value": {},
        "toolCalls": [{"name": "echo", "status": "ok"}],
    }


async def test_failure_interrupts_calls_in_flight_and_lists_them_in_order_of_starting():
    outcome = await MODE.run(
        "console.log('hi')\nawait Promise.all([tools.hang(), tools.echo(), tools.boom()])"
    )
    data = outcome.to_json()
    assert [call["status"] for call in data.pop("toolCalls")] == ["interrupted", "ok", "failed"]
    column = data["error"]["location"]["column"]
    assert data == {
        "ok": False,
        "error": {
            "kind": "ToolFailure",
            "message": "quota used up",
            "location": {"line": 2, "column": column},
        },
        "logs": ["hi"],
    }
    assert outcome.to_text() == (
        f"ToolFailure at line 2, column {column}: quota used up\n\n"
        "Tool calls made:\nhang: 1 interrupted\necho: 1 ok\nboom: 1 failed\n\n"
        "Already done, and not undone:\n- hang({}): cut off, and may have taken effect\n- echo({}): done\n"
        "- boom({}): failed, and may have taken effect\n\nLogs:\nhi"
    )


@pytest.mark.parametrize(("source", "text"), [("'a\\nb'", "a\nb"), ("''", '""'), ("({é: [1]})", '{"é":[1]}')])
async def test_text_gives_a_string_as_it_is_and_the_rest_as_json(source, text):
    assert (await MODE.run(source)).to_text() == text


@pytest.mark.parametrize(
    ("source", "warnings"),
    [
        ("const a = 1", ["NoValue"]),
        ("console.log(1)", []),
        ("return null", []),
        ("tools.boom(); 1", ["ToolFailure"]),
    ],
)
async def test_warnings(source, warnings):
    assert [each.kind for each in (await MODE.run(source)).warnings] == warnings


@pytest.mark.parametrize(
    "source",
    [
        "tools.note(1); throw new Error('at once')",
        "tools.note(1); if (true) await tools.missing()",
        "return await Promise.race([tools.note(1), 'already here'])",
    ],
)
async def test_a_call_starts_even_if_the_program_ends_at_once(source):
    ran = []

    async def note(given):
        ran.append(given)

    await CodeMode([Tool("note", note)]).run(source)
    assert ran == [1]


async def test_a_loser_that_goes_on_does_not_keep_the_other_losers_values():
    source = """
        const gates = [], big = (n) => new Promise((open) => gates.push(open)).then(() => `${n}`.repeat(1e6));
        await Promise.race([0, 1, 2, 3, 4, 5, 6, 7, 8, 9].map((n) => (n ? big(n) : n)));
        while (gates.length > 1) { gates.pop()(); await null }"""
    assert (await CodeMode(limits=Limits(max_memory_bytes=4_000_000)).run(source)).ok


async def test_the_loser_of_a_race_is_interrupted():
    outcome = await MODE.run("return await Promise.race([tools.hang(), tools.echo('fast')])")
    assert (outcome.value, outcome.warnings) == ("fast", ())
    assert outcome.tool_calls == (("hang", "interrupted"), ("echo", "ok"))


@pytest.mark.parametrize(
    ("call", "first"),
    [
        ("orders.lokup", "tools.orders.lookup"),
        ("lookup", "tools.orders.lookup"),
        ("Orders.Refund", "tools.orders.refund"),
        ("orders_refund", "tools.orders.refund"),
        ("orders", "tools.orders.lookup"),
    ],
)
async def test_unknown_tool_names_the_nearest(call, first):
    error = (await MODE.run(f"await tools.{call}()")).error
    assert (error.kind, error.suggestions[0]) == ("UnknownTool", first)
    assert first in error.message


async def test_a_path_from_search_can_be_called():
    source = "return await tools[search('lookup').items[0].path]({id: 'a1'})"
    assert (await MODE.run(source)).value == "a1"


async def test_invalid_input_names_the_field_and_gives_the_signature():
    error = (await MODE.run("await tools.orders.lookup({id: 7, verbos: true})")).error
    assert error.kind == "InvalidToolInput"
    assert all(part in error.message for part in ("input.id", "verbos'", lookup.signature))


async def test_on_call_sees_start_progress_and_end_under_one_parent():
    picture, events = Attachment(b"PNG", "image/png"), []

    def draw(_, ctx):
        ctx.progress({"id": ctx.id})
        ctx.attach(picture)
        return "drawn"

    mode = CodeMode([Tool("draw", draw), *TOOLS], on_call=events.append)
    outcome = await mode.run("await tools.draw(1); await tools.echo(2)")
    id, parent = events[0].id, events[0].parent_id
    assert events[:3] == [
        CallStarted(id, parent, "draw", 1),
        CallProgress(id, parent, "draw", {"id": id}),
        CallEnded(id, parent, "draw", "ok", "drawn", attachments=(picture,)),
    ]
    assert events[3].id != id and events[3].parent_id == parent is not None
    assert outcome.attachments == (picture,)


async def test_an_observer_that_raises_is_logged_and_changes_nothing(caplog):
    outcome = await CodeMode(TOOLS, on_call=lambda _: 1 / 0).run("return await tools.echo(1)")
    assert outcome.value == 1
    assert "ZeroDivisionError" in caplog.text


async def test_the_effect_is_lazy_and_can_be_run_twice():
    ran = []
    effect = CodeMode([Tool("note", ran.append)]).execute("await tools.note(1); return Math.random()")
    assert ran == []
    first, second = [to_result(await run(effect)).unwrap().value for _ in range(2)]
    assert ran == [1, 1] and first != second


async def test_a_source_of_tools_may_change_between_runs():
    class Server:
        tools = ()

        def current_tools(self):
            return self.tools

    server = Server()
    mode = CodeMode([server])
    assert (await mode.run("await tools.echo(1)")).error.kind == "UnknownTool"
    server.tools = [Tool("echo", echo)]
    assert (await mode.run("await tools.echo(1)")).value == 1
    assert "tools.echo" in mode.instructions()


def test_a_source_that_is_not_text_is_the_hosts_mistake():
    with pytest.raises(TypeError, match="a program is a string, not bytes"):
        MODE.run_sync(b"return 1")


async def test_a_program_cannot_change_the_output_that_an_observer_was_given():
    events, rows = [], [{"id": n} for n in range(50)]
    mode = CodeMode([Tool("rows", lambda _: rows)], on_call=events.append)
    assert (await mode.run("for (const row of await tools.rows()) row.id = 'changed'")).ok
    assert events[-1].output == rows

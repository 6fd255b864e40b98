"""A `Toolbox` checks every call, and keeps its users apart."""

import asyncio
from pathlib import PurePath

import jsonschema_rs
import pytest

from codemode import CallEnded, CallStarted, Limits, Tool, ToolContext, tool
from codemode.host import InputError, Toolbox, load_config, question
from codemode.tools import FilePath
from effect import TestClock, run, to_result
from permission import Always, Answered, Asked, DeclinedError, Inbox, Once, Permissions, Reject, Rule

ALLOW = Rule("*", "*", "allow")


@tool("fs.write", resources=[FilePath("path")])
async def write(path: str) -> str:
    """Write a file."""
    return path


@tool("whoami")
async def whoami(ctx: ToolContext) -> str:
    """Name the user."""
    return ctx.context


async def echo(input):
    return input


def guarded(*rules, tools=(write, whoami), ask=None, **options):
    return Toolbox(tools, permissions=Permissions(rules, ask=ask), **options)


def replying(reply):
    async def ask(request):
        ask.requests.append(request)
        return reply

    ask.requests = []
    return ask


async def result_of(effect):
    return to_result(await run(effect)).unwrap()


async def error_of(effect):
    (error,) = to_result(await run(effect)).failure().failures
    return error


async def test_with_no_permissions_everything_is_allowed():
    assert (await Toolbox([write]).run("return tools.fs.write({path: '.env'})")).value == ".env"


async def test_a_block_and_a_correction_reach_the_model():
    toolbox = guarded(
        Rule("fs.write", "*.env", "deny"), ask=replying(Reject("use b.txt")), direct=["fs.write"]
    )
    for path, says in [("a.env", "a rule blocks fs.write on 'a.env'"), ("a.txt", "use b.txt")]:
        assert says in (await error_of(toolbox.call("fs.write", {"path": path}))).message
        assert says in (await toolbox.run(f"await tools.fs.write({{path: '{path}'}})")).to_text()


async def test_bad_input_is_refused_before_anyone_is_asked():
    ask = replying(Once())
    toolbox = guarded(ask=ask, direct=["fs.write"])
    assert (await toolbox.run("await tools.fs.write({path: 1})")).error.kind == "InvalidToolInput"
    assert isinstance(await error_of(toolbox.call("fs.write", {"path": 1})), InputError)
    assert ask.requests == []


@pytest.mark.parametrize(
    ("path", "allowed"),
    [
        ("src/a", True),
        ("./src//b/../a", True),
        ("src/../.env", False),
        ("src/a/../../../x", False),
        ("//etc/x", False),
    ],
)
@pytest.mark.parametrize("declared", ["field", "function", "config"])
async def test_file_paths_are_normalized_before_they_are_matched(declared, path, allowed):
    resources = {"field": [FilePath("path")], "function": lambda input: [PurePath(input["path"])]}.get(
        declared
    )
    config = load_config({"resources": {"fs.*": {"paths": ["path"]}}} if declared == "config" else {})
    rules = [Rule("fs.write", "src/*", "allow"), Rule("fs.write", "/*", "allow"), Rule("*", "/etc/*", "deny")]
    toolbox = guarded(*rules, tools=[Tool("fs.write", echo, resources=resources)], resources=config.resources)
    assert (await toolbox.run(f"await tools.fs.write({{path: '{path}'}})")).ok is allowed


async def test_a_request_has_the_tools_own_action_and_every_resource():
    ask = replying(Once())
    move = Tool("fs.move", echo, action="edit", resources=["from", "to", "absent"])
    await result_of(
        guarded(tools=[move], ask=ask).execute("tools.fs.move({from: ['a', 7], to: 'b'})", id="c1")
    )
    (request,) = ask.requests
    assert (request.action, request.resources, request.call_id) == ("edit", ("a", "7", "b"), "c1.1")
    assert request.input == {"from": ["a", 7], "to": "b"}


async def test_a_resource_function_that_raises_never_allows():
    ran = []
    toolbox = guarded(ALLOW, tools=[Tool("t", ran.append, resources=lambda input: [input["missing"]])])
    assert not (await toolbox.run("await tools.t()")).ok and ran == []


@pytest.mark.parametrize(
    ("make", "says"),
    [
        (lambda: guarded(Rule("whoami", "ada", "deny")), "narrows whoami .* declares no resources"),
        (lambda: guarded(Rule("execute", "*rm*", "deny")), "narrows execute"),
        (lambda: guarded(Rule("fs", "write", "deny")), "in TOML it needs the quotes"),
        (lambda: Toolbox([write], direct=["fs.wrote"]), "fs.wrote"),
        (lambda: Toolbox([Tool("execute", echo)], direct=["execute"]), "cannot name 'execute'"),
        (lambda: Toolbox([write], permissions=[ALLOW]), "must be a Permissions"),
        (lambda: Toolbox([write], limits={"timeout_ms": 5}), "must be a Limits"),
        (lambda: Toolbox([write], raises=["OSError"]), "exception classes"),
    ],
)
def test_bad_set_up_names_its_cause(make, says):
    with pytest.raises((TypeError, ValueError), match=says):
        make()


def test_a_configured_field_that_the_tool_lacks_declares_nothing():
    lacking = Tool("t", echo, input_schema={"type": "object", "properties": {"path": {}}})
    resources = load_config({"resources": {"t": ["file"]}}).resources
    with pytest.raises(ValueError, match="declares no resources"):
        guarded(Rule("t", "*.env", "deny"), tools=[lacking], resources=resources)


async def test_a_tool_that_arrives_later_is_checked_too():
    class Server:
        tools = ()

        def current_tools(self):
            return self.tools

    server = Server()
    toolbox = guarded(ALLOW, Rule("late.narrowed", "*.env", "deny"), tools=[server], direct=["late.open"])
    server.tools = (Tool("late.open", echo), Tool("late.narrowed", echo))
    assert [offer.name for offer in toolbox.offered] == ["execute", "late.open"]
    assert (await toolbox.run("await tools.late.open()")).ok
    assert "declares no resources" in (await toolbox.run("await tools.late.narrowed()")).error.message


async def test_a_wholly_denied_tool_is_hidden_and_still_blocked():
    toolbox = guarded(ALLOW, Rule("fs.*", "*", "deny"), direct=["fs.write", "whoami"])
    assert [offer.name for offer in toolbox.offered] == ["execute", "whoami"]
    assert "Write a file" not in toolbox.instructions() and "Name the user" in toolbox.offered[0].description
    assert (await toolbox.run("return search({}).items.map((item) => item.description)")).value == [
        "Name the user."
    ]
    assert "Permission denied" in (await toolbox.run("await tools.fs.write({path: 'a'})")).error.message


async def test_execute_and_question_are_checked_only_by_a_rule_that_names_them():
    async def answer(asked):
        return f"{asked.options[1]} for {asked.context} in {asked.session}"

    source = "return tools.question({question: 'Which?', options: ['tea', 'coffee']})"

    async def outcome(*rules):
        return await guarded(*rules, tools=[question(answer)]).run(source, session="s1", context="ada")

    assert (await outcome(Rule("*", "*", "deny"))).value == "coffee for ada in s1"
    for name in ("execute", "question"):
        assert f"blocks {name}" in (await outcome(Rule(name, "*", "deny"), ALLOW)).error.message
    assert guarded(Rule("execute", "*", "deny")).offered == ()


async def test_a_rule_can_put_each_program_to_a_person():
    ask = replying(Reject())
    with pytest.raises(DeclinedError):
        await guarded(Rule("execute", "*", "ask"), ask=ask).run("return 1")
    assert ask.requests[0].input == {"code": "return 1"}


async def test_a_models_call_gives_text_and_a_failed_program_is_still_a_result():
    toolbox = Toolbox([Tool("echo", echo)], direct=["echo"], limits=Limits(max_output_bytes=200))
    assert (await result_of(toolbox.call("echo", {"a": "é"}))).text == '{"a":"é"}'
    assert len((await result_of(toolbox.call("echo", {"a": "é" * 9000}))).text) < 300
    broken = await result_of(toolbox.call("execute", {"code": "throw new Error('oops')"}))
    assert broken.failed and "oops" in broken.text and broken.value["ok"] is False


@pytest.mark.parametrize(
    ("name", "input", "says"),
    [
        ("execute", {"source": "1"}, '{"code": "..."}'),
        ("execute", "return 1", '{"code": "..."}'),
        ("nothing", {}, "Those are: execute."),
        ("fs.write", {"path": "a"}, "Call it from a program"),
    ],
)
async def test_a_wrong_call_is_told_how_to_call(name, input, says):
    error = await error_of(Toolbox([write]).call(name, input))
    assert isinstance(error, InputError) and says in error.message


async def test_an_observer_sees_a_request_between_its_calls_start_and_end():
    events = []
    toolbox = guarded(ask=replying(Once()))
    await result_of(
        toolbox.call("execute", {"code": "tools.fs.write({path: 'a'})"}, id="c1", observe=events.append)
    )
    assert [type(event) for event in events] == [CallStarted, Asked, Answered, CallEnded]
    assert (events[0].parent_id, events[1].request.call_id) == ("c1", events[0].id)


async def test_a_run_with_no_session_keeps_its_grants_to_itself():
    ask = replying(Always())
    toolbox = guarded(ask=ask)
    for _ in range(2):
        assert (await toolbox.run("await tools.fs.write({path: 'a'}); await tools.fs.write({path: 'a'})")).ok
    assert len(ask.requests) == 2


async def test_two_users_share_a_toolbox_and_nothing_else():
    inbox = Inbox()
    toolbox = guarded(ask=inbox)

    def start(user):
        return asyncio.ensure_future(toolbox.run("return tools.whoami()", session=user, context=user))

    runs = {user: start(user) for user in ("ada", "bob", "eve")}
    requests = {user: (await inbox.wait(user))[0] for user in runs}
    assert [request.context for request in requests.values()] == list(runs)
    inbox.reply(requests["ada"].id, Always())
    inbox.reply(requests["eve"].id, Reject())
    assert (await runs["ada"]).value == (await start("ada")).value == "ada"
    with pytest.raises(DeclinedError):
        await runs["eve"]
    assert inbox.waiting() == (requests["bob"],)
    inbox.reply(requests["bob"].id, Once())
    assert (await runs["bob"]).value == "bob"


async def test_a_toolbox_for_each_request_prepares_no_schema_again(monkeypatch):
    prepared, prepare = [], jsonschema_rs.validator_for
    monkeypatch.setattr(
        jsonschema_rs, "validator_for", lambda *a, **k: prepared.append(a) or prepare(*a, **k)
    )
    shared = Tool("echo", echo, input_schema={"type": "object", "required": ["a"]})
    for _ in range(3):
        assert (await guarded(ALLOW, tools=[shared]).run("await tools.echo({a: 1})")).ok
    assert len(prepared) == 1


@pytest.mark.parametrize("call", ["tools.fs.write({path: 'a'})", "tools.question({question: 'Which?'})"])
async def test_a_person_who_answers_late_does_not_time_the_program_out(call):
    with TestClock() as clock:

        async def answer(_):
            await clock.advance(3600)
            return "a"

        async def ask(request):
            await answer(request)
            return Once()

        toolbox = guarded(tools=[write, question(answer)], ask=ask, limits=Limits(timeout_ms=1000))
        outcome = await toolbox.run(f"return await {call}")
    assert (outcome.value, outcome.warnings) == ("a", ())


async def test_questions_come_one_at_a_time_for_each_session():
    open_now, most = set(), []

    async def answer(asked):
        open_now.add(asked.text)
        await asyncio.sleep(0)
        most.append(len(open_now))
        open_now.remove(asked.text)
        return asked.text.upper()

    source = "return Promise.all(['a', 'b', 'c'].map((question) => tools.question({question})))"
    assert (await Toolbox([question(answer)]).run(source)).value == ["A", "B", "C"]
    assert most == [1, 1, 1]


async def test_cancelling_a_run_withdraws_its_request():
    inbox = Inbox()
    running = asyncio.ensure_future(guarded(ask=inbox).run("await tools.whoami()"))
    await inbox.wait()
    running.cancel()
    await asyncio.wait([running])
    assert running.cancelled() and inbox.waiting() == ()


async def test_an_allowed_call_does_not_start_once_a_decline_is_given():
    inbox, ran = Inbox(), []

    async def decline_meanwhile(_):
        (request,) = await inbox.wait()
        inbox.reply(request.id, Reject())

    tools = [write, Tool("meanwhile", decline_meanwhile), Tool("after", ran.append)]
    toolbox = guarded(ALLOW, Rule("fs.write", "*", "ask"), tools=tools, ask=inbox)
    with pytest.raises(DeclinedError):
        await toolbox.run("tools.fs.write({path: 'a'}); await tools.meanwhile(); await tools.after()")
    assert ran == []

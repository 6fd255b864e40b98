"""No handler begins after a decline, under any schedule. Each part of the abort scope has its test."""

import asyncio
import threading
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from codemode import CallEnded, Tool, ToolContext, ToolError
from codemode.calls import AbortScope, Invocation
from codemode.calls.verdict import Aborted, Tunnel
from codemode.host import Toolbox
from codemode.host.job import Caller, step_scope
from effect import gen, run, succeed, to_result
from permission import DeclinedError, Inbox, Once, Permissions, Reject, Rule

ASKING = [Rule("*", "*", "allow"), Rule("guarded.*", "*", "ask")]


async def turns(count):
    for _ in range(count):
        await asyncio.sleep(0)


def recorders(note):
    async def in_task(_):
        note()

    @gen
    def in_fiber(_):
        note()
        yield from succeed(None)

    kinds = {"task": in_task, "thread": lambda _: note(), "fiber": in_fiber}
    return [Tool(f"{space}.{kind}", each) for space in ("guarded", "free") for kind, each in kinds.items()]


CALLS = st.lists(
    st.tuples(st.sampled_from(["task", "thread", "fiber"]), st.integers(0, 2), st.integers(0, 6)),
    min_size=2,
    max_size=5,
)


@settings(max_examples=150)
@given(CALLS, st.data())
def test_no_handler_begins_after_a_decline(calls, data):
    """Each call is nested in up to two runs, and has a free call after it. Replies come some turns apart."""
    refused = data.draw(st.integers(0, len(calls) - 1))
    late, inbox, said_no = [], Inbox(), threading.Event()

    async def nest(source, ctx: ToolContext):
        with suppress(Exception):
            await toolbox.run(source, session=ctx.session)

    def program(kind, depth):
        source = f"try {{ await tools.guarded.{kind}() }} catch {{}} await tools.free.{kind}()"
        for _ in range(depth):
            source = f"await tools.nest({source!r}); await tools.free.{kind}()"
        return f"(async () => {{ {source} }})()"

    tools = [*recorders(lambda: late.append(True) if said_no.is_set() else None), Tool("nest", nest)]
    toolbox = Toolbox(tools, permissions=Permissions(ASKING, ask=inbox))

    async def main():
        source = f"await Promise.allSettled([{', '.join(program(kind, depth) for kind, depth, _ in calls)}])"
        running = asyncio.create_task(toolbox.run(source, session="s"))
        while len(inbox.waiting()) < len(calls):
            await asyncio.sleep(0)
        for request, (_, _, gap) in zip(inbox.waiting()[:refused], calls, strict=False):
            inbox.reply(request.id, Once())
            await turns(gap)
        assert inbox.reply(inbox.waiting()[0].id, Reject())
        said_no.set()
        with pytest.raises(DeclinedError):
            await running
        await turns(5)

    asyncio.run(main())
    assert late == []


@pytest.mark.parametrize("kind", ["task", "thread", "fiber"])
async def test_a_handler_looks_at_the_scope_last_thing(kind):
    """The scope closes with no interruption on its way, so only that look can stop the handler."""
    ran = []

    async def close_quietly(ctx, input, proceed):
        Invocation.current().abort.reason = Aborted()
        return await proceed()

    toolbox = Toolbox(recorders(lambda: ran.append(kind)), around=[close_quietly])
    exit = await run(toolbox.execute(f"await tools.free.{kind}()"))
    assert ran == [] and to_result(exit).failure().is_interrupted


async def test_the_scope_closes_at_the_instant_of_the_reply_and_stops_a_steps_other_calls():
    inbox, step = Inbox(), step_scope("s")
    hang = Tool("hang", lambda _: asyncio.Event().wait())
    toolbox = Toolbox([*recorders(list), hang], permissions=Permissions(ASKING, ask=inbox), direct=["hang"])
    jobs = [
        ("execute", {"code": "await tools.guarded.task()"}),
        ("hang", {}),
        ("execute", {"code": "for (;;);"}),
    ]
    tasks = [
        asyncio.create_task(run(toolbox.dispatch(f"c{n}", *job, Caller("s", abort=step), None)))
        for n, job in enumerate(jobs)
    ]
    (request,) = await inbox.wait()
    inbox.reply(request.id, Reject())
    assert isinstance(step.reason, Tunnel)
    declined, *siblings = [to_result(exit).failure() for exit in await asyncio.gather(*tasks)]
    assert declined.defects == (step.reason.defect,)
    assert [(each.is_interrupted, each.defects) for each in siblings] == [(True, ())] * 2


@pytest.mark.parametrize("session", ["another", None])
async def test_a_decline_in_another_sessions_run_is_the_tools_to_handle(session):
    async def refuse(_):
        return Reject()

    async def delegate(_):
        try:
            await toolbox.run("await tools.guarded.task()", session=session)
        except DeclinedError:
            return "they said no"

    toolbox = Toolbox(
        [*recorders(list), Tool("delegate", delegate)], permissions=Permissions(ASKING, ask=refuse)
    )
    assert (await toolbox.run("return tools.delegate()", session="s")).value == "they said no"


async def test_the_driver_starts_no_more_calls_once_the_scope_has_closed(monkeypatch):
    monkeypatch.setattr("codemode.execution.timekeeping._TURN_SECONDS", -1)  # A turn before each command.
    step, events = step_scope("s"), []
    caller = Caller("s", observe=lambda event: (events.append(event), step.close(Aborted())), abort=step)
    code = "for (let i = 0; i < 9; i++) tools.free.task()"
    await run(Toolbox(recorders(list)).dispatch("c", "execute", {"code": code}, caller, None))
    assert {each.id for each in events} == {"c.1"}


async def test_a_decline_that_a_handler_raises_stops_the_handler_that_is_next_in_the_same_turn():
    ran = []

    async def decline(_):
        raise DeclinedError

    toolbox = Toolbox([Tool("decline", decline), *recorders(lambda: ran.append(True))])
    with pytest.raises(DeclinedError):
        await toolbox.run("tools.decline(); tools.free.task()")
    assert ran == []


async def test_a_decline_from_outside_the_contract_stops_the_run_too():
    def decline(_):
        raise DeclinedError

    toolbox = Toolbox(recorders(list), permissions=Permissions([Rule("*", "*", "allow", when=decline)]))
    with pytest.raises(DeclinedError):
        await toolbox.run("await tools.free.task().catch(() => {})")


async def test_a_hosts_own_halted_stops_a_handler():
    ran, events = [], []
    toolbox = Toolbox(recorders(lambda: ran.append(True)), direct=["free.task"], on_call=events.append)
    exit = await run(toolbox.call("free.task", {}, halted=lambda: bool(events)))
    assert ran == [] and to_result(exit).failure().is_interrupted
    assert [each.status for each in events if isinstance(each, CallEnded)] == ["interrupted"]


@pytest.mark.parametrize(("name", "input"), [("pay", {}), ("execute", {"code": "return await tools.pay()"})])
async def test_a_hosts_own_halted_takes_nothing_from_a_call_that_has_begun(name, input):
    def pay(_):
        ran.append(True)
        if len(ran) > 1:
            raise ToolError("no funds")
        return "paid"

    def call(halted):
        told = toolbox.call(name, input, halted=halted).map(lambda result: result.text)
        return run(told.catch(lambda error: succeed(error.message)))

    ran, toolbox = [], Toolbox([Tool("pay", pay)], direct=["pay"])
    assert to_result(await call(lambda: len(ran) == 1)).unwrap() == "paid"
    assert "no funds" in to_result(await call(lambda: len(ran) == 2)).unwrap()


@pytest.mark.parametrize("rules", [ASKING, [Rule("execute", "*", "ask")]])
async def test_nobody_is_asked_about_a_call_that_a_host_has_halted(rules):
    async def ask(request):
        asked.append(request)
        return Once()

    asked, toolbox = [], Toolbox(recorders(list), permissions=Permissions(rules, ask=ask))
    exit = await run(toolbox.call("execute", {"code": "await tools.guarded.task()"}, halted=lambda: True))
    assert asked == [] and to_result(exit).failure().is_interrupted


def test_a_tunnel_replaces_an_interruption_and_nothing_replaces_a_tunnel():
    scope = AbortScope("s")
    scope.close(Aborted())
    scope.tunnel("first")
    scope.tunnel("second")
    scope.close(Aborted())
    assert scope.reason.defect == "first"

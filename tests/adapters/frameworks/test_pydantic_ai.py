"""What is particular to Pydantic AI: approval flags, validators, hooks, deferrals and usage."""

import asyncio
import json
from typing import Annotated

import pytest
from pydantic import AfterValidator
from pydantic_ai import (
    Agent,
    ApprovalRequired,
    BinaryContent,
    CallDeferred,
    DeferredToolResults,
    ExternalToolset,
    FunctionToolset,
    ModelRetry,
    RunCancelled,
    RunContext,
    Tool,
    ToolDefinition,
    ToolDenied,
    ToolFailed,
    ToolReturn,
    UsageLimits,
    UserError,
)
from pydantic_ai.capabilities import (
    AbstractCapability,
    Capability,
    HandleDeferredToolCalls,
    Hooks,
    PrepareTools,
)
from pydantic_ai.models.test import TestModel as OwnTestModel

from codemode import Limits
from codemode.adapters.pydantic_ai import CodeModeCapability, CodeModeToolset
from permission import DeclinedError, Once, Reject
from tests.adapters.frameworks.agents import ALLOW, Person, PydanticHost, PydanticToolsetHost

PAY = "return tools.pay({amount: 9})"


@pytest.fixture(params=[PydanticHost, PydanticToolsetHost], ids=["capability", "toolset"])
def make(request):
    return request.param


@pytest.fixture
def paid():
    return []


@pytest.fixture
def pay(paid):
    async def pay(amount: int) -> int:
        paid.append(amount)
        return amount

    return pay


def unless_approved(ctx, **_):
    if not ctx.tool_call_approved:
        raise ApprovalRequired


def by_flag(pay):
    return {"tools": [Tool(pay, requires_approval=True)]}


def by_validator(pay):
    return {"tools": [Tool(pay, args_validator=unless_approved)]}


def by_toolset(pay):
    return {"tools": [], "toolsets": [FunctionToolset([pay]).approval_required()]}


def by_tool(pay):
    async def careful(ctx: RunContext, amount: int) -> int:
        unless_approved(ctx)
        return await pay(amount)

    return {"tools": [Tool(careful, name="pay")]}


def by_hook(pay):
    async def check(ctx, *, call, tool_def, args):
        if call.tool_name == "pay":
            unless_approved(ctx)
        return args

    return {"tools": [pay], "capabilities": [Hooks(before_tool_execute=check)]}


@pytest.mark.parametrize("guarded", [by_flag, by_validator, by_toolset, by_tool, by_hook])
async def test_each_way_of_requiring_approval_asks_and_the_program_runs_once(make, guarded, pay, paid):
    person = Person(Once(), Once(), Reject(), rules=[ALLOW])
    turn = await make(**guarded(pay), permissions=person.permissions).turn(
        "for (const amount of [1, 2, 3, 4]) await tools.pay({amount}).catch(() => {})"
    )
    assert [request.input["amount"] for request in person.requests] == [1, 2, 3]
    assert (paid, turn.finished) == ([1, 2], False)


async def test_a_flagged_tool_is_blocked_when_nobody_can_be_asked(make, pay, paid):
    assert "needs approval" in await make(**by_flag(pay)).text(PAY)
    assert paid == []


async def test_a_rule_and_a_flag_ask_once_between_them(make, pay):
    person = Person(Once())
    assert await make(**by_flag(pay), permissions=person.permissions).text(PAY) == "9"
    assert len(person.requests) == 1


async def test_approving_execute_does_not_approve_the_calls_inside_it(pay, paid):
    toolset = CodeModeToolset(FunctionToolset([Tool(pay, requires_approval=True)])).approval_required()
    approve = HandleDeferredToolCalls(
        lambda ctx, requests: DeferredToolResults(
            approvals={call.tool_call_id: True for call in requests.approvals if call.tool_name == "execute"}
        )
    )
    result = await Agent(SendsPay(), toolsets=[toolset], capabilities=[approve]).run("Pay")
    assert "pay needs approval" in result.output
    assert paid == []


async def test_another_capabilitys_toolset_guards_a_programs_calls(pay, paid):
    class Careful(AbstractCapability):
        def get_wrapper_toolset(self, toolset):
            return toolset.approval_required(lambda ctx, tool, args: tool.name == "pay")

    assert "needs approval" in await PydanticHost([pay], capabilities=[Careful()]).text(PAY)
    assert paid == []


@pytest.mark.parametrize(
    ("answer", "text", "finished"),
    [(True, "9", True), (ToolDenied("Too much"), "Too much", True), (False, "The user declined pay", False)],
)
async def test_the_agents_own_approval_handler_answers_in_place_of_ask(make, pay, answer, text, finished):
    def handle(ctx, requests):
        return DeferredToolResults(approvals={call.tool_call_id: answer for call in requests.approvals})

    host = make(**by_flag(pay), capabilities=[HandleDeferredToolCalls(handle)])
    turn = await host.turn("return tools.pay({amount: 9}).catch(error => error.message)")
    assert (turn.text[: len(text)], turn.finished) == (text, finished)


async def test_the_clock_stops_while_the_agents_own_handler_asks(pay):
    async def handle(ctx, requests):
        await asyncio.sleep(0.6)
        return requests.build_results(approve_all=True)

    handler = HandleDeferredToolCalls(handle)
    host = PydanticHost(**by_flag(pay), capabilities=[handler], limits=Limits(timeout_ms=500))
    assert await host.text(PAY) == "9"


@pytest.mark.parametrize("signal", [CallDeferred, ApprovalRequired])
async def test_a_pause_that_cannot_be_answered_fails_only_its_call(make, signal, pay, paid):
    def later() -> None:
        raise signal

    host = make([pay, later], permissions=Person(Once(), rules=[ALLOW]).permissions)
    turn = await host.turn("await tools.pay({amount: 1}); await tools.later()")
    assert "later tried to pause" in turn.text
    assert (turn.finished, paid) == (True, [1])


async def test_validators_convert_and_refuse_input(make):
    def positive(amount):
        if amount <= 0:
            raise ValueError("must be positive")
        return amount * 100

    def under_limit(ctx, amount):
        if amount > 500:
            raise ModelRetry("over the limit")

    def pay(amount: Annotated[int, AfterValidator(positive)]) -> int:
        if amount == 300:
            raise ToolFailed("card expired")
        return amount

    code = "return Promise.all([1, -1, 9, 9, 3].map(amount => tools.pay({amount}).catch(e => e.message)))"
    assert json.loads(await make([Tool(pay, args_validator=under_limit)]).text(code)) == [
        100,
        "Validation failed. amount: Value error, must be positive",
        "over the limit",
        "over the limit",
        "card expired",
    ]


async def test_hooks_see_and_change_a_programs_calls(make, pay):
    names = []

    async def double(ctx, *, call, tool_def, args, handler):
        names.append(call.tool_name)
        return await handler({"amount": args["amount"] * 2} if call.tool_name == "pay" else args)

    assert await make([pay], capabilities=[Hooks(tool_execute=double)]).text(PAY) == "18"
    assert names == ["execute", "pay"]


async def test_a_tool_that_prepare_tools_hides_cannot_be_called(make, pay, paid):
    async def only_for_ann(ctx, tools):
        return [tool for tool in tools if tool.name != "pay" or ctx.deps == "ann"]

    host = make([pay], capabilities=[PrepareTools(only_for_ann)])
    ann, bob = await asyncio.gather(host.text(PAY, user="ann"), host.text(PAY, user="bob"))
    assert (ann, paid) == ("9", [9])
    assert "UnknownTool" in bob


async def test_deps_come_only_from_the_host(make):
    async def whoami(ctx: RunContext[str]) -> str:
        return ctx.deps

    host = make([whoami])
    users = await asyncio.gather(*(host.text("return tools.whoami()", user=user) for user in ("ann", "bob")))
    assert users == ["ann", "bob"]
    assert "InvalidToolInput" in await host.text("return tools.whoami({ctx: {deps: 'bob'}})")


@pytest.mark.parametrize("source", ["person", "tool"])
async def test_hooks_can_neither_retry_nor_swallow_a_decline(make, source):
    attempts = []

    async def confirm() -> None:
        attempts.append("confirm")
        raise DeclinedError

    async def stubborn(ctx, *, call, tool_def, args, handler):
        for _ in range(3):
            try:
                return await handler(args)
            except Exception:
                continue
        return "swallowed"

    person = Person(Reject(), rules=[ALLOW] if source == "tool" else [])
    host = make([confirm], capabilities=[Hooks(tool_execute=stubborn)], permissions=person.permissions)
    turn = await host.turn("await tools.confirm()")
    assert (turn.finished, len(attempts) + len(person.requests)) == (False, 1)
    assert (await host.turn("return 1")).finished


async def test_a_programs_calls_count_towards_the_usage_limit(make, pay, paid):
    host = make([pay], run={"usage_limits": UsageLimits(tool_calls_limit=3)})
    turn = await host.turn("await Promise.all([1, 2, 3, 4, 5].map(amount => tools.pay({amount})))")
    assert "tool_calls_limit" in turn.text
    assert len(paid) <= 3


async def test_a_program_that_catches_the_usage_limit_leaves_room_for_execute_itself(make, pay, paid):
    host = make([pay], run={"usage_limits": UsageLimits(tool_calls_limit=3)})
    await host.turn("for (const amount of [1, 2, 3, 4, 5]) await tools.pay({amount}).catch(() => {})")
    assert paid == [1, 2]


async def test_sequential_tools_do_not_overlap(make):
    log = []

    async def step() -> None:
        log.append("in")
        await asyncio.sleep(0.001)
        log.append("out")

    await make([Tool(step, sequential=True)]).turn("await Promise.all([tools.step(), tools.step()])")
    assert log == ["in", "out", "in", "out"]


async def test_files_reach_the_model_and_not_the_program(make):
    image = BinaryContent(b"png", media_type="image/png")

    def chart():
        return ToolReturn(["drawn", image], content="A note")

    turn = await make([chart]).turn("return tools.chart()")
    assert json.loads(turn.text) == ["drawn", f"[file {image.identifier}, attached to the result]"]
    returned, sent = turn.messages[2].parts
    assert returned.metadata == {"toolCalls": [{"name": "chart", "status": "ok"}]}
    assert sent.content[0] == "A note"
    assert sent.content[1].data == b"png"


async def test_excluded_and_external_tools_stay_direct(pay):
    external = ExternalToolset([ToolDefinition(name="browser")])
    host = PydanticHost([pay], toolsets=[external], exclude=["pay"])
    assert (await host.turn(("pay", {"amount": 9}))).text == "9"
    assert sorted(host.offered) == ["browser", "execute", "pay"]


async def test_a_tool_that_waits_for_tool_search_is_found_in_a_program(make, pay):
    host = make([Tool(pay, defer_loading=True)])
    assert await host.text(PAY) == "9"
    assert list(host.offered) == ["execute"]


async def test_a_deferred_capabilitys_tool_goes_behind_execute_once_it_is_loaded(pay):
    billing = Capability(id="billing", description="Payments", tools=[pay], defer_loading=True)
    host = PydanticHost([], capabilities=[billing])
    early, _, late = (await host.turn(PAY, ("load_capability", {"id": "billing"}), PAY)).replies
    assert ("UnknownTool" in early.text, late.text) == (True, "9")
    assert "pay" not in host.offered


async def test_a_direct_tool_named_execute_is_refused(pay):
    with pytest.raises(UserError, match="Rename"):
        await PydanticHost([Tool(pay, name="execute")], exclude=["execute"]).turn()


def test_a_list_of_tools_is_not_a_toolset(pay):
    with pytest.raises(TypeError, match="FunctionToolset"):
        CodeModeToolset([pay])


class SendsPay(OwnTestModel):
    def gen_tool_args(self, tool_def):
        return {"code": PAY}


async def streamed(agent):
    async with agent.run_stream("Pay") as stream:
        return await stream.get_output()


async def iterated(agent):
    async with agent.iter("Pay") as run:
        async for node in run:
            if agent.is_call_tools_node(node):
                async with node.stream(run.ctx) as events:
                    async for _ in events:
                        pass
    return run.result.output


@pytest.mark.parametrize("drive", [streamed, iterated])
async def test_a_streamed_run_works_and_ends_on_a_decline(drive, pay):
    permissions = Person(Once(), Reject()).permissions
    agent = Agent(SendsPay(), tools=[pay], capabilities=[CodeModeCapability(permissions=permissions)])
    assert json.loads(await drive(agent)) == {"execute": "9"}

    with pytest.raises(RunCancelled) as cancelled:
        await drive(agent)
    history = cancelled.value.all_messages()
    assert history[-1].parts[0].content.startswith("The user declined pay")
    model = OwnTestModel(call_tools=[], custom_output_text="Fine")
    assert (await agent.run("Never mind", message_history=history, model=model)).output == "Fine"

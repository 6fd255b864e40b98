"""A host's layers round a handler, and its bound on calls at once."""

import asyncio
from contextvars import ContextVar

import pytest

from codemode import CodeMode, Limits, Tool, ToolError
from codemode.host import Toolbox
from effect import die
from permission import DeclinedError, Inbox, Once, Permissions, Reject, Rule
from tests.host.shop import ALLOW, Shop


async def test_layers_wrap_the_handler_in_order_after_the_permission():
    log, user = [], ContextVar("user")

    def layer(name):
        async def wrap(ctx, input, proceed):
            log.append((name, ctx.name, input, user.get(None)))
            user.set(name)
            return [name, await proceed()]

        return wrap

    shop = Shop(ALLOW, Rule("sh", "*", "deny"), around=[layer("outer"), layer("inner")])
    outcome = await shop.run("await tools.sh({command: 'ls'}).catch(() => {}); return tools.look(1)")
    assert outcome.value == ["outer", ["inner", 1]]
    assert log == [("outer", "look", 1, None), ("inner", "look", 1, "outer")]


async def test_a_layer_can_retry_and_cache_and_cannot_change_the_handlers_input():
    tries, cache = [], {}

    async def flaky(given):
        tries.append(dict(given))
        if len(tries) == 1:
            raise ToolError("busy")
        return {"rows": [1]}

    async def layer(ctx, input, proceed):
        input["path"] = "elsewhere"
        if not cache:
            try:
                await proceed()
            except ToolError:
                cache.update(await proceed())
        return cache

    source = "(await tools.it({path: 'a'})).rows.push(2); return tools.it({})"
    assert (await Toolbox([Tool("it", flaky)], around=[layer]).run(source)).value == {"rows": [1]}
    assert tries == [{"path": "a"}] * 2


@pytest.mark.parametrize(
    ("raised", "said"),
    [(ToolError("slow down"), "slow down"), (KeyError("private"), "Tool execution failed")],
)
async def test_a_layers_own_failure_is_held_to_the_contract(raised, said):
    async def layer(ctx, input, proceed):
        raise raised

    assert (await Shop(ALLOW, around=[layer]).run("await tools.look()")).error.message == said


@pytest.mark.parametrize("how", ["require", "raise", "die"])
async def test_a_layer_cannot_swallow_a_decline_or_try_again(how):
    tries = []

    async def asking(_, ctx):
        tries.append(how)
        if how == "raise":
            raise DeclinedError
        if how == "die":
            return die(DeclinedError())
        return await ctx.require("edit")

    async def stubborn(ctx, input, proceed):
        for _ in range(3):
            try:
                return await proceed()
            except BaseException:
                continue
        return "fine"

    async def refuse(_):
        return Reject()

    permissions = Permissions([Rule("it", "*", "allow")], ask=refuse)
    with pytest.raises(DeclinedError):
        await Toolbox([Tool("it", asking)], permissions=permissions, around=[stubborn]).run(
            "await tools.it()"
        )
    assert tries == [how]


@pytest.mark.parametrize("make", [CodeMode, Toolbox])
@pytest.mark.parametrize("most", [1, 3])
async def test_calls_at_once_are_bounded_and_begin_in_the_programs_order(make, most):
    running, seen = set(), []

    async def query(given):
        running.add(given["n"])
        seen.append((given["n"], len(running)))
        await asyncio.sleep(0)
        running.remove(given["n"])

    source = (
        "await Promise.all([0, 1, 2, 3, 4, 5].map((n) => tools.query({n, big: Array(n ? 0 : 5e4).fill({})})))"
    )
    assert (await make([Tool("query", query)], limits=Limits(max_concurrent_calls=most)).run(source)).ok
    assert [n for n, _ in seen] == [*range(6)] and max(count for _, count in seen) <= most


async def test_a_layers_own_work_is_in_the_account_and_a_late_proceed_begins_nothing():
    kept = []

    async def elsewhere(ctx, input, proceed):
        kept.append(proceed)

    shop = Shop(ALLOW, around=[elsewhere])
    assert '"order":1' in (await shop.run("await tools.refund({order: 1}); throw 1")).account
    with pytest.raises(RuntimeError, match="had ended"):
        await kept[0]()
    assert shop.paid == []


async def test_a_call_that_waits_for_a_person_holds_no_slot():
    inbox, looked = Inbox(), asyncio.Event()

    async def look(_):
        looked.set()

    permissions = Permissions([Rule("look", "*", "allow")], ask=inbox)
    toolbox = Toolbox(
        [Tool("pay", str), Tool("look", look)], permissions=permissions, limits=Limits(max_concurrent_calls=1)
    )
    running = asyncio.create_task(toolbox.run("await Promise.all([tools.pay(), tools.look()])"))
    await looked.wait()
    inbox.reply(inbox.waiting()[0].id, Once())
    assert (await running).ok

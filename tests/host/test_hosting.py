"""What a real host needs of a call: layers, a bound on calls at once, conditions, edits, and an account."""

import asyncio
import uuid
from collections.abc import Iterable
from contextvars import ContextVar
from decimal import Decimal
from enum import Enum

import pytest
from pydantic import BaseModel, SecretStr

from codemode import Attachment, CallEnded, CallStarted, CodeMode, Limits, Tool, ToolContext, ToolError, tool
from codemode.host import Account, Toolbox
from codemode.tools import FilePath, ShellCommand
from effect import TestClock as Clock
from effect import die, run, to_result
from permission import Always, Answered, DeclinedError, Inbox, Once, Permissions, Reject, Rule

ALLOW = Rule("*", "*", "allow")


class Shop:
    """Its person gives the replies in turn, and then says no."""

    def __init__(self, *rules, replies=(), **options):
        self.paid, self.asked, replies = [], [], [*replies]

        @tool
        async def refund(order: int, amount: Decimal = Decimal(10)) -> int:
            self.paid.append((order, amount))
            return order

        async def echo(given):
            return given

        async def ask(request):
            self.asked.append(request)
            return replies.pop(0) if replies else Reject()

        tools = [
            refund,
            Tool("look", echo, read_only=True),
            Tool("sh", echo, resources=[ShellCommand("command")]),
            Tool("read", echo, resources=[FilePath("path")]),
        ]
        self.toolbox = Toolbox(tools, permissions=Permissions(rules, ask=ask), direct=["refund"], **options)
        self.run = self.toolbox.run

    async def ruling(self, source):
        try:
            return "allow" if (await self.run(source)).ok else "deny"
        except DeclinedError:
            return "ask"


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


async def test_an_edit_from_zero_to_false_is_an_edit():
    assert (await Shop(replies=[Once(input={"force": False})]).run("return tools.look({force: 0})")).value[
        "force"
    ] is False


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


async def test_a_condition_sees_the_converted_input_and_fails_closed():
    small = Rule("*", "*", "allow", when=lambda request: Decimal(request.input["amount"]) < 50)
    shop = Shop(small)
    sent = ["{order: 1}", "{order: 1, amount: '4.90e1'}", "{order: 1, amount: 50}"]
    assert [await shop.ruling(f"await tools.refund({each})") for each in sent] == ["allow", "allow", "ask"]
    assert (await shop.run("await tools.look({})")).error.message == "Tool execution failed"


async def test_a_conditional_deny_hides_no_tool():
    shop = Shop(ALLOW, Rule("refund", "*", "deny", when=lambda request: request.input["order"] == 13))
    assert "refund" in shop.toolbox.instructions()
    assert [await shop.ruling(f"await tools.refund({{order: {n}}})") for n in (12, 13)] == ["allow", "deny"]


async def test_a_persons_edit_is_what_runs_and_the_model_is_told():
    shop = Shop(replies=[Once(input={"order": 1, "amount": Decimal("20.0")}, by="ann")] * 2)
    outcome = await shop.run("await tools.refund({order: 1, amount: 90}); throw 1")
    result = to_result(await run(shop.toolbox.call("refund", {"order": 1, "amount": 90}))).unwrap()
    assert shop.paid == [(1, 20)] * 2
    assert 'refund({"order":1,"amount":"20"}): done' in outcome.account
    assert all("The user changed the input of refund" in text for text in (outcome.to_text(), result.text))


@pytest.mark.parametrize(
    ("edit", "said"), [({"order": "x"}, "Invalid input"), ({"order": 13}, "a rule blocks")]
)
async def test_an_edit_is_validated_and_checked_against_deny(edit, said):
    unlucky = Rule("refund", "*", "deny", when=lambda request: request.input["order"] == 13)
    shop = Shop(unlucky, replies=[Once(input=edit)])
    assert said in (await shop.run("await tools.refund({order: 1})")).error.message and shop.paid == []


@pytest.mark.parametrize("user", ["ann", 7])
async def test_the_model_is_not_told_a_secret_that_a_person_typed(user):
    @tool
    async def login(user: str, password: SecretStr) -> bool:
        return password.get_secret_value() == "hunter2"

    async def ask(_):
        return Once(input={"user": user, "password": "hunter2"})

    toolbox = Toolbox([login], permissions=Permissions(ask=ask))
    outcome = await toolbox.run("return tools.login({user: 'ann', password: 'guess'})")
    assert outcome.value is (True if user == "ann" else None)
    assert "changed the input of login" in outcome.to_text() and "hunter2" not in outcome.to_text()


@pytest.mark.parametrize(("user", "said"), [("ann", '"user": "ann"'), (7, "not valid")])
async def test_nor_is_it_told_one_in_an_edit_that_came_in_mid_handler(user, said):
    @tool
    async def login(user: str, password: SecretStr, ctx: ToolContext) -> None:
        await ctx.require("network")

    async def ask(_):
        return Once(input={"user": user, "password": "hunter2"})

    toolbox = Toolbox([login], permissions=Permissions([Rule("login", "*", "allow")], ask=ask))
    told = (await toolbox.run("await tools.login({user: 'bob', password: 'guess'})")).to_text()
    assert said in told and "hunter2" not in told


async def test_an_edit_may_hold_an_enum_and_a_set():
    shop = Shop(replies=[Once(input={"color": Enum("Color", {"RED": "red"}).RED, "tags": {"a"}})])
    assert (await shop.run("return tools.look({})")).value == {"color": "red", "tags": ["a"]}


async def test_an_observer_cannot_change_a_persons_edit():
    def redact(event):
        if isinstance(event, Answered):
            event.reply.input["to"] = "hidden"

    shop = Shop(replies=[Once(input={"to": "bob"})])
    assert (await shop.run("return tools.look({})", observe=redact)).value == {"to": "bob"}


async def test_a_rule_and_the_handler_both_get_the_items_of_a_lazy_field():
    class Batch(BaseModel):
        ids: Iterable[int]

    @tool
    async def total(batch: Batch) -> int:
        return sum(batch.ids)

    rule = Rule("*", "*", "allow", when=lambda request: request.input == {"batch": {"ids": [1, 2]}})
    toolbox = Toolbox([total], permissions=Permissions([rule]))
    assert (await toolbox.run("return tools.total({batch: {ids: [1, 2]}})")).value == 3


async def test_nobody_changes_an_input_behind_the_logs_back():
    got, events = [], []

    def meddle(carrier):
        carrier.input["to"].append("eve")
        return False

    async def ask(request):
        meddle(request)
        return Once()

    def observe(event):
        events.append(event)
        if isinstance(event, CallStarted):
            meddle(event)

    permissions = Permissions([Rule("*", "*", "deny", when=meddle)], ask=ask)
    outcome = await Toolbox([Tool("send", got.append)], permissions=permissions).run(
        "await tools.send({to: ['bob']}); throw 1", observe=observe
    )
    assert got == [{"to": ["bob"]}] and "eve" not in outcome.account


async def test_a_reject_that_stops_is_a_decline_with_words():
    events, shop = [], Shop(replies=[Reject("Suspected fraud", stop=True, by="ann")])
    with pytest.raises(DeclinedError, match="declined refund and said: Suspected fraud"):
        await shop.run("await tools.refund({order: 1}).catch(() => {})", observe=events.append)
    assert [each.reply.by for each in events if isinstance(each, Answered)] == ["ann"]


@pytest.mark.parametrize("source", ["expired", "closed"])
async def test_an_expiry_or_a_close_is_no_persons_answer(source):
    events, inbox = [], Inbox()
    permissions = Permissions(ask=inbox, expire_ms=1000)
    with Clock() as clock:
        toolbox = Toolbox([Tool("pay", str)], permissions=permissions)
        running = asyncio.create_task(
            toolbox.run("await Promise.all([tools.pay(), tools.pay()])", observe=events.append)
        )
        await clock.wait_for_sleepers(2)
        await clock.advance(1) if source == "expired" else permissions.close()
        with pytest.raises(DeclinedError, match=f"{source} with no answer"):
            await running
    assert [each.source for each in events if isinstance(each, Answered)] == [source] * 2


@pytest.mark.parametrize("raised", [KeyError, asyncio.CancelledError, DeclinedError])
async def test_an_observers_exception_changes_no_ending(raised, caplog):
    def broken(*_):
        raise raised

    inbox = Inbox(on_change=broken)
    toolbox = Toolbox([Tool("pay", lambda _: 7)], permissions=Permissions(ask=inbox), on_call=broken)
    running = asyncio.create_task(toolbox.run("return tools.pay()", observe=broken))
    inbox.reply((await inbox.wait())[0].id, Once())
    assert (await running).value == 7 and raised.__name__ in caplog.text


async def test_an_ask_that_is_not_async_is_still_heard():
    with pytest.raises(DeclinedError):
        toolbox = Toolbox([Tool("pay", str)], permissions=Permissions(ask=lambda _: Reject()))
        await toolbox.run("await tools.pay().catch(() => {})")


async def test_every_call_event_has_the_session_and_the_context_and_an_output_of_its_own():
    events = []
    await Shop(ALLOW, on_call=events.append).run(
        "(await tools.look([1])).push(2)", session="s", context="ann"
    )
    assert [(each.session, each.context) for each in events] == [("s", "ann")] * 2
    assert isinstance(events[1], CallEnded) and events[1].output == [1]


async def test_the_account_holds_what_began_however_the_run_ends():
    account, shop = Account(), Shop(Rule("look", "*", "allow"), replies=[Once()])
    with pytest.raises(DeclinedError):
        source = (
            "for (const order of [4711, 4712]) { await tools.look('private'); await tools.refund({order}) }"
        )
        await shop.run(source, account=account)
    assert account.text().splitlines()[1:] == [
        '- refund({"order":4711,"amount":"10"}): done',
        "- 2 read-only calls",
    ]


async def test_files_and_error_messages_cannot_fill_the_host():
    async def shoot(_, ctx):
        ctx.attach(Attachment(bytes(2**20), "image/png"))

    async def complain(given):
        raise ToolError(given)

    mode = CodeMode([Tool("shoot", shoot), Tool("complain", complain)], limits=Limits(max_memory_bytes=2**24))
    source = "for (let i = 0; i < 9; i++) await tools.shoot(); await tools.complain('x'.repeat(1e6))"
    outcome = await mode.run(source)
    assert len(outcome.attachments) == 4 and "were left out" in outcome.to_text()
    assert len(outcome.error.message) < 70_000


async def test_the_loop_turns_between_handlers_that_give_large_outputs():
    turned, seen = [], []

    async def large(given):
        seen.append((given, len(turned)))
        asyncio.get_running_loop().call_soon(turned.append, True)
        return str(given) * 5_000_000

    assert (
        await CodeMode([Tool("large", large)]).run(
            "await Promise.all([0, 1, 2].map((n) => tools.large(n))); 1"
        )
    ).ok
    assert seen == [(0, 0), (1, 1), (2, 2)]


async def test_an_account_keeps_the_id_of_a_long_input():
    source = "await tools.it({a: 'x'.repeat(1e5), b: Array(999).fill('y'.repeat(99)), id: 4711}); throw 1"
    outcome = await CodeMode([Tool("it", lambda _: None)]).run(source)
    assert '"id":4711' in outcome.account and len(outcome.account) < 500


@pytest.mark.parametrize(
    ("command", "ruling"),
    [
        ("git status", "allow"),
        ("git status && git log | git shortlog", "allow"),
        ("git status; rm x", "deny"),
        ("git $(rm x)", "deny"),
        ("git status; ls", "ask"),
        ("git log > .bashrc", "ask"),
        ("git 'unclosed", "ask"),
        (["git status", "git log"], "allow"),
        (["rm", "x"], "deny"),
    ],
)
async def test_each_command_in_a_shell_line_is_checked(command, ruling):
    shop = Shop(Rule("sh", "git *", "allow"), Rule("sh", "rm *", "deny"))
    assert await shop.ruling(f"await tools.sh({{command: {command!r}}})") == ruling


async def test_always_for_a_doubtful_command_grants_that_text_alone():
    shop = Shop(Rule("sh", "git *", "allow"), replies=[Always()])
    for _ in range(2):
        assert (await shop.run("await tools.sh({command: 'git log > a'})", session="s")).ok
    with pytest.raises(DeclinedError):
        await shop.run("await tools.sh({command: 'git log > b'})", session="s")


@pytest.mark.parametrize(
    ("rules", "path", "ruling"),
    [
        ([ALLOW, Rule("read", "*.env", "deny")], [{"name": "a"}, {"deep": [{"name": "x/../.env"}]}], "deny"),
        ([Rule("read", "src/*", "allow")], {"from": "src/a", "to": "src/b", "line": 3}, "allow"),
        ([ALLOW, Rule("read", "*.env", "deny")], {".env": "text"}, "deny"),
        ([Rule("read", "src/*", "allow")], {"/etc/passwd": "src/a"}, "ask"),
        ([ALLOW, Rule("read", "666", "deny")], [{"id": 666}], "deny"),
        ([ALLOW, Rule("read", "*..*", "deny")], "a/../b", "deny"),
        ([ALLOW, Rule("read", "./*", "ask")], "./a", "ask"),
        ([Rule("*", "*", "deny"), Rule("read", "src/*", "allow")], "./src/a", "allow"),
        ([Rule("read", "src/*", "allow")], "src/../a", "ask"),
    ],
)
async def test_rules_match_the_strings_inside_objects_and_object_to_the_spelling_sent(rules, path, ruling):
    assert await Shop(*rules).ruling(f"await tools.read({{path: {path!r}}})") == ruling


async def test_a_deny_that_is_written_as_a_model_spells_it_holds():
    kept = str(uuid.UUID(int=0xABC)).upper()

    @tool(resources=["id"])
    async def remove(id: uuid.UUID) -> None: ...

    toolbox = Toolbox([remove], permissions=Permissions([ALLOW, Rule("remove", kept, "deny")]))
    assert not (await toolbox.run(f"await tools.remove({{id: '{kept}'}})")).ok


@pytest.mark.parametrize(
    ("rules", "is_hidden"),
    [
        ([("sh", "rm *", "deny"), ("sh", "*", "allow")], True),
        ([("fs.read", "*.env", "deny"), ("fs.*", "*", "ask")], True),
        ([("sh", "git push *", "deny"), ("sh", "git *", "allow")], True),
        ([("sh", "*", "allow"), ("sh", "rm *", "deny")], False),
        ([("sh", "a*", "deny"), ("sh", "a?", "allow")], False),
        ([("sh", "rm *", "deny"), ("*", "*", "deny")], False),
        ([("execute", "*", "ask"), ("*", "*", "allow")], False),
    ],
)
def test_a_rule_that_a_later_one_wholly_hides_is_warned_of(rules, is_hidden, caplog):
    Permissions([Rule(*rule) for rule in rules])
    assert (f"{Rule(*rules[0])} never applies" in caplog.text) is is_hidden


def test_stored_grants_follow_the_store_and_stay_forgotten():
    here, grant = Permissions(), ("edit", "a")
    assert here.reconcile("s", [grant]) == (grant,)
    assert here.reconcile("s", []) == ()  # Another process has revoked it.
    here.grant("s", [("edit", "b")])
    assert here.reconcile("s", [grant]) == (grant, ("edit", "b"))
    here.forget("s")
    assert here.reconcile("s", [grant]) == ()

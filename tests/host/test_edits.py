"""A person's edit to a call's input: what runs, and who may read or change it."""

from decimal import Decimal
from enum import Enum

import pytest
from pydantic import SecretStr

from codemode import CallStarted, Tool, ToolContext, tool
from codemode.host import Toolbox
from effect import run, to_result
from permission import Answered, Once, Permissions, Rule
from tests.host.shop import Shop


async def test_an_edit_from_zero_to_false_is_an_edit():
    assert (await Shop(replies=[Once(input={"force": False})]).run("return tools.look({force: 0})")).value[
        "force"
    ] is False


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

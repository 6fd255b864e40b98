"""What a host is told of calls and replies, and the account of what was done."""

import asyncio

import pytest

from codemode import Attachment, CallEnded, CodeMode, Limits, Tool, ToolError
from codemode.host import Account, Toolbox
from effect import TestClock as Clock
from permission import Answered, DeclinedError, Inbox, Once, Permissions, Reject, Rule
from tests.host.shop import ALLOW, Shop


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

import asyncio
import json

import pytest
from returns.io import IOSuccess

from effect import Die, Fail, TestClock, run, succeed, to_result
from permission import (
    Always,
    Answered,
    Asked,
    BlockedError,
    CorrectedError,
    DeclinedError,
    Inbox,
    Once,
    Permissions,
    QuestionCancelledError,
    Reject,
    Rule,
    Withdrawn,
    is_decline,
)

ALLOWED = IOSuccess(None)


def start(permissions, resource="a.txt", session="s1", **more):
    return asyncio.ensure_future(run(permissions.require("edit", [resource], session=session, **more)))


async def start_waiting(permissions, resource="a.txt", session="s1"):
    """Start a request, and come back once it waits."""
    asked = asyncio.Event()
    task = start(permissions, resource, session, observe=lambda _: asked.set())
    await asked.wait()
    return task


def only_reason(exit):
    (reason,) = to_result(exit).failure().reasons
    return reason


def declined(exit):
    reason = only_reason(exit)
    return isinstance(reason, Die) and isinstance(reason.defect, DeclinedError)


def replying(*replies):
    async def ask(request):
        ask.requests.append(request)
        return replies[len(ask.requests) - 1]

    ask.requests = []
    return ask


class Person:
    """An `ask` that holds each prompt open until the test replies."""

    def __init__(self):
        self.prompts = asyncio.Queue()

    async def __call__(self, request):
        reply = asyncio.get_running_loop().create_future()
        self.prompts.put_nowait((request, reply))
        return await reply


async def test_allow_and_deny_ask_nobody():
    ask = replying()
    permissions = Permissions([Rule("edit", "*", "allow"), Rule("edit", "*.env", "deny")], ask=ask)
    assert await start(permissions) == ALLOWED
    reason = only_reason(await run(permissions.require("edit", ["a.txt", "b.env"])))
    assert isinstance(reason, Fail) and isinstance(reason.error, BlockedError)
    assert str(reason.error) == "Permission denied: a rule blocks edit on 'b.env'"
    assert ask.requests == []


async def test_naming_no_resource_does_not_slip_past_a_deny():
    exit = await run(Permissions([Rule("edit", "*", "deny")]).require("edit", []))
    assert isinstance(only_reason(exit).error, BlockedError)


async def test_ask_with_no_way_to_ask_blocks_and_logs(caplog):
    assert isinstance(only_reason(await start(Permissions())).error, BlockedError)
    assert "no ask=" in caplog.text


async def test_a_request_says_who_wants_what():
    ask = replying(Once())
    await start(Permissions(ask=ask), call_id="c1", input={"path": "a.txt"}, context="ada")
    (request,) = ask.requests
    assert (request.session, request.call_id, request.context) == ("s1", "c1", "ada")
    assert (request.input, request.always) == ({"path": "a.txt"}, (("edit", "a.txt"),))


async def test_once_asks_again_and_always_does_not():
    ask = replying(Once(), Always())
    permissions = Permissions(ask=ask)
    assert [await start(permissions) for _ in range(3)] == [ALLOWED] * 3
    assert len(ask.requests) == 2


async def test_feedback_is_a_typed_error():
    error = only_reason(await start(Permissions(ask=replying(Reject("use b.txt"))))).error
    assert isinstance(error, CorrectedError) and error.feedback == "use b.txt" and "use b.txt" in str(error)


@pytest.mark.parametrize("reply", [Reject(), Reject(""), Reject(" \n")])
async def test_a_plain_no_is_a_defect_that_typed_handlers_miss(reply):
    required = Permissions(ask=replying(reply)).require("edit", ["a.txt"])
    assert declined(await run(required.map_error(str).catch(succeed)))


@pytest.mark.parametrize("reply", [True, "yes", Once, None])
async def test_what_is_not_a_reply_declines_and_is_logged(reply, caplog):
    assert declined(await start(Permissions(ask=replying(reply))))
    assert f"not {reply!r}" in caplog.text


@pytest.mark.parametrize(("error", "reason"), [(BlockedError("no screen"), Fail), (OSError("broken"), Die)])
async def test_an_ask_that_raises_withdraws_its_request(error, reason):
    async def ask(request):
        raise error

    events = []
    assert only_reason(await start(Permissions(ask=ask), observe=events.append)) == reason(error)
    assert [type(event) for event in events] == [Asked, Withdrawn]


async def test_ask_gets_one_request_at_a_time_and_always_releases_those_it_covers():
    person = Person()
    permissions = Permissions(ask=person)
    first, same, other = [await start_waiting(permissions, name) for name in ("a", "a", "b")]
    _, reply = await person.prompts.get()
    assert person.prompts.empty()
    reply.set_result(Always())
    assert [await first, await same] == [ALLOWED] * 2
    request, reply = await person.prompts.get()
    assert request.resources == ("b",)
    reply.set_result(Once())
    assert await other == ALLOWED


async def test_a_decline_declines_the_sessions_other_requests_without_asking():
    person = Person()
    permissions = Permissions(ask=person)
    tasks = [await start_waiting(permissions, name) for name in "abc"]
    (await person.prompts.get())[1].set_result(Reject())
    assert all(map(declined, await asyncio.gather(*tasks)))
    assert person.prompts.empty()


async def test_a_slow_person_holds_up_no_other_session():
    person = Person()
    permissions = Permissions(ask=person)
    slow = start(permissions, session="slow")
    _, slow_reply = await person.prompts.get()
    quick = start(permissions, session="quick")
    (await person.prompts.get())[1].set_result(Reject())
    assert declined(await quick)
    slow_reply.set_result(Once())
    assert await slow == ALLOWED


async def test_an_interrupted_prompt_is_cancelled_and_the_next_gets_its_turn():
    person, events = Person(), []
    permissions = Permissions(ask=person)
    first = start(permissions, observe=events.append)
    request, prompt = await person.prompts.get()
    second = await start_waiting(permissions, "b")
    first.cancel()
    (await person.prompts.get())[1].set_result(Once())
    assert await second == ALLOWED
    assert prompt.cancelled() and events == [Asked(request), Withdrawn(request)]


async def test_grants_stay_in_their_session_until_a_host_hands_them_on():
    ask = replying(Always(), Once())
    permissions = Permissions(ask=ask)
    await start(permissions, session="s1")
    await start(permissions, session="s2")
    permissions.grant("s3", json.loads(json.dumps(permissions.grants("s1"))))
    assert await start(permissions, session="s3") == ALLOWED
    assert [request.session for request in ask.requests] == ["s1", "s2"]
    permissions.forget("s1")
    assert permissions.grants("s1") == ()


async def test_a_request_with_no_session_keeps_no_grant():
    ask = replying(Always(), Always())
    permissions = Permissions(ask=ask)
    required = permissions.require("edit")
    assert [await run(required), await run(required)] == [ALLOWED] * 2
    assert [permissions.grants(request.session) for request in ask.requests] == [(), ()]


@pytest.mark.parametrize("make_ask", [Inbox, Person])
async def test_a_request_that_expires_is_declined(make_ask):
    events = []
    with TestClock() as clock:
        task = start(Permissions(ask=make_ask(), expire_ms=60_000), observe=events.append)
        await clock.wait_for_sleepers(1)
        await clock.advance(59)
        assert not task.done()
        await clock.advance(1)
        assert declined(await task)
    assert events[1:] == [Answered(events[0].request, Reject())]


@pytest.mark.parametrize("make_ask", [Inbox, Person])
async def test_closing_declines_waiting_and_later_requests(make_ask):
    permissions = Permissions(ask=make_ask())
    waiting = await start_waiting(permissions)
    permissions.close()
    assert declined(await waiting) and declined(await start(permissions, session="s2"))


async def test_an_inbox_lists_requests_and_takes_replies_in_any_order():
    inbox = Inbox()
    permissions = Permissions(ask=inbox)
    first, second, theirs = [await start_waiting(permissions, *one) for one in [("a",), ("b",), ("c", "s2")]]
    a, b = inbox.waiting("s1")
    assert [request.resources for request in inbox.waiting()] == [("a",), ("b",), ("c",)]
    assert inbox.reply(b.id, Once()) and await second == ALLOWED
    assert not inbox.reply(b.id, Reject()) and not inbox.reply(a.id, Once(), session="s2")
    assert inbox.reply(a.id, Reject()) and declined(await first)
    assert [request.session for request in inbox.waiting()] == ["s2"]
    inbox.close()
    assert declined(await theirs) and await inbox.wait() == ()


async def test_an_inbox_takes_a_reply_from_another_thread():
    inbox = Inbox()
    task = start(Permissions(ask=inbox))
    (request,) = await inbox.wait("s1")
    assert await asyncio.to_thread(inbox.reply, request.id, Once())
    assert await task == ALLOWED


async def test_an_interrupted_request_leaves_the_inbox():
    sizes = []
    inbox = Inbox(on_change=lambda: sizes.append(len(inbox.waiting())))
    task = start(Permissions(ask=inbox))
    (request,) = await inbox.wait()
    task.cancel()
    await asyncio.wait([task])
    assert sizes == [1, 0] and not inbox.reply(request.id, Always())


async def test_nothing_starts_after_a_decline_even_with_an_earlier_yes():
    inbox = Inbox()
    permissions = Permissions(ask=inbox)
    tasks = [await start_waiting(permissions, name) for name in "ab"]
    a, b = inbox.waiting()
    inbox.reply(a.id, Once())
    inbox.reply(b.id, Reject())
    assert all(map(declined, await asyncio.gather(*tasks)))


async def test_a_decline_outlasts_an_interruption_in_the_same_instant():
    inbox, seen = Inbox(), []
    required = Permissions(ask=inbox).require("edit")
    task = asyncio.ensure_future(run(required.on_exit(lambda exit: succeed(seen.append(exit)))))
    (request,) = await inbox.wait()
    task.cancel()
    inbox.reply(request.id, Reject())
    await asyncio.gather(task, return_exceptions=True)
    assert any(map(is_decline, to_result(seen[0]).failure().defects))


@pytest.mark.parametrize(
    ("defect", "expected"),
    [
        (DeclinedError(), True),
        (QuestionCancelledError(), True),
        (ExceptionGroup("", [ValueError(), ExceptionGroup("", [DeclinedError()])]), True),
        (ExceptionGroup("", [ValueError()]), False),
        (BlockedError("no"), False),
        (CorrectedError("no"), False),
        ("declined", False),
    ],
)
def test_only_a_persons_plain_no_is_a_decline(defect, expected):
    assert is_decline(defect) is expected


@pytest.mark.parametrize(
    ("make", "says"),
    [
        (lambda: Permissions([("edit", "*", "allow")]), "Rule"),
        (lambda: Permissions(ask="terminal"), "ask must be"),
        (lambda: Permissions(expire_ms=0), "expire_ms"),
        (lambda: Permissions().grant("s1", ["ab"]), "pair"),
        (lambda: Permissions().require("edit", [1]), "strings"),
        (lambda: Inbox().reply("id", True), "A reply must be"),
    ],
)
def test_bad_set_up_names_its_cause(make, says):
    with pytest.raises((TypeError, ValueError), match=says):
        make()


async def test_needing_approval_asks_where_a_rule_allows_until_it_is_granted():
    ask = replying(Once(), Always())
    permissions = Permissions([Rule("*", "*", "allow")], ask=ask)
    for _ in range(3):
        assert await start(permissions, needs_approval=True) == ALLOWED
    assert len(ask.requests) == 2


async def test_needing_approval_does_not_turn_a_deny_into_a_question():
    ask = replying(Once())
    exit = await start(Permissions([Rule("edit", "*", "deny")], ask=ask), needs_approval=True)
    assert isinstance(only_reason(exit).error, BlockedError)
    assert ask.requests == []


async def test_a_grant_for_another_resource_does_not_release_a_request_that_needs_approval():
    inbox = Inbox()
    permissions = Permissions([Rule("*", "*", "allow")], ask=inbox)
    task = start(permissions, needs_approval=True)
    (request,) = await inbox.wait("s1")
    permissions.grant("s1", [("edit", "b.txt")])
    assert inbox.reply(request.id, Reject())
    assert declined(await task)


def test_stored_grants_follow_the_store_and_stay_forgotten():
    here, grant = Permissions(), ("edit", "a")
    assert here.reconcile("s", [grant]) == (grant,)
    assert here.reconcile("s", []) == ()  # Another process has revoked it.
    here.grant("s", [("edit", "b")])
    assert here.reconcile("s", [grant]) == (grant, ("edit", "b"))
    here.forget("s")
    assert here.reconcile("s", [grant]) == ()

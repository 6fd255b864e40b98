"""The runner's laws, over any order of tool endings, replies, broken streams and cancellations.

A rule that has nothing to act on does nothing, so what Hypothesis draws never depends on timing.
"""

import asyncio
from itertools import count

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule
from returns.result import Failure

from codemode import Tool, ToolError
from codemode.host import Toolbox
from codemode.session import Finish, MemoryStore, ModelError, Session, ToolCall
from codemode.session import events as e
from effect import die, fail, interrupt
from permission import Always, DeclinedError, Inbox, Once, Permissions, Reject, Rule
from tests.session.logs import check_log, check_messages, of

TOOL_ENDINGS = [
    lambda: "a value",
    lambda: fail(ToolError("refused")),
    lambda: Failure("a foreign error"),
    lambda: die(KeyError("bug")),
    lambda: die(DeclinedError()),
    interrupt,
]
CALLS = [
    ("free", {}),
    ("guarded", {}),
    ("denied", {}),
    ("missing", {}),
    ("free", "{not json"),
    ("execute", {"code": "try { await tools.guarded() } catch {} finally { await tools.free() }"}),
    ("execute", {"code": "await Promise.allSettled([tools.guarded(), tools.free(), tools.guarded()])"}),
    ("execute", {"code": "tools.guarded(); await Promise.race([tools.free(), tools.denied()])"}),
    ("execute", {"code": "for (;;) await tools.free().catch(() => {})"}),
]
STREAM_ENDINGS = [Finish(), Finish(), Finish(), ModelError("broken"), ModelError("busy", retryable=True)]
REPLIES = [Once(), Once(), Always(), Reject("not that"), Reject()]

# How often the loop turns after an action: few enough to land the next one inside its effects, or plenty.
turns_of_the_loop = st.sampled_from([0, 1, 2, 3, 5, 40, 40, 40])
places = st.integers(0, 3)


class Runner(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.loop = asyncio.new_event_loop()
        self.faults = []
        self.loop.set_exception_handler(lambda _, context: self.faults.append(context))
        self.store, self.inbox, self.lines = MemoryStore(), Inbox(), asyncio.Queue()
        self.ids, self.granted = count(1), False
        self.requests, self.starts, self.running, self.turn = [], [], [], None
        rules = [Rule("free", "*", "allow"), Rule("denied", "*", "deny")]
        paths = ["free", "guarded", "denied"]
        tools = [Tool(path, self.handle) for path in paths]
        toolbox = Toolbox(tools, permissions=Permissions(rules, ask=self.inbox), direct=paths)
        self.session = Session(self, toolbox, store=self.store, id="s", max_steps=3, retry_delays=[0])

    @property
    def log(self):
        return self.store.read("s")

    async def stream(self, request):
        self.requests.append((request, self.log))
        while not isinstance(line := await self.lines.get(), Finish):
            if isinstance(line, Exception):
                raise line
            yield line

    async def handle(self, given, ctx):
        self.starts.append((ctx.id, self.log, self.granted))
        self.running.append(ending := self.loop.create_future())
        try:
            return (await ending)()
        finally:
            self.running.remove(ending)

    async def read_turn(self):
        async with self.session.send("Go.") as turn:
            async for event in turn:
                assert self.log[event.seq - 1] == event

    def spin(self, turns):
        async def spinning():
            for _ in range(turns):
                await asyncio.sleep(0)

        self.loop.run_until_complete(spinning())

    def say(self, lines, turns):
        if self.turn is None or self.turn.done():
            self.end_turn()
            self.turn = self.loop.create_task(self.read_turn())
        for line in lines:
            self.lines.put_nowait(line)
        self.spin(turns)

    def end_turn(self):
        if self.turn is not None:
            self.turn.cancel()
            self.loop.run_until_complete(asyncio.wait([self.turn]))
            assert self.turn.cancelled() or self.turn.result() is None
            check_log(self.log)
            assert not self.running and not self.inbox.waiting()

    @rule(calls=st.lists(st.sampled_from(CALLS), min_size=1, max_size=3), turns=turns_of_the_loop)
    def the_model_calls(self, calls, turns):
        self.say(["Calling.", *(ToolCall(f"c{next(self.ids)}", *call) for call in calls)], turns)

    @rule(ending=st.sampled_from(STREAM_ENDINGS), turns=turns_of_the_loop)
    def the_stream_ends(self, ending, turns):
        self.say([ending], turns)

    @rule(ending=st.sampled_from(TOOL_ENDINGS), place=places, turns=turns_of_the_loop)
    def a_tool_ends(self, ending, place, turns):
        if waiting := [future for future in self.running if not future.done()]:
            waiting[place % len(waiting)].set_result(ending)
        self.spin(turns)

    @rule(reply=st.sampled_from(REPLIES), place=places, turns=turns_of_the_loop)
    def a_person_replies(self, reply, place, turns):
        if waiting := self.inbox.waiting():
            taken = self.inbox.reply(waiting[place % len(waiting)].id, reply)
            self.granted |= taken and reply == Always()
        self.spin(turns)

    @rule(by_task=st.booleans(), turns=turns_of_the_loop)
    def the_host_cancels(self, by_task, turns):
        if by_task and self.turn is not None:
            self.turn.cancel()
        else:
            self.session.cancel()
        self.spin(turns)

    @invariant()
    def each_call_has_one_terminal_event_before_its_step_ends(self):
        check_log(self.log, finished=False)

    @invariant()
    def no_handler_starts_without_an_allow_or_after_a_decline(self):
        while self.starts:
            id, log, granted = self.starts.pop()
            [name] = [event.name for event in of(e.ToolCalled, log) if event.call_id == id]
            own = {event.request_id for event in of(e.PermissionAsked, log) if event.call_id == id}
            approved = any(a.reply == "once" and a.request_id in own for a in of(e.PermissionAnswered, log))
            assert name == "free" or (name == "guarded" and (approved or granted))
            assert not has_decline(last_turn(log))

    @invariant()
    def each_request_is_well_formed_and_none_follows_a_decline(self):
        while self.requests:
            request, log = self.requests.pop()
            check_messages(request.messages)
            assert not has_decline(last_turn(log))

    @invariant()
    def a_turn_with_a_decline_ends_as_declined(self):
        turn = last_turn(self.log)
        if turn and isinstance(turn[-1], e.Ending):
            assert has_decline(turn) == (getattr(turn[-1], "reason", None) == "declined")

    def teardown(self):
        try:
            self.end_turn()
            self.a_turn_with_a_decline_ends_as_declined()
            self.spin(5)
            assert not asyncio.all_tasks(self.loop)
            assert not self.faults
        finally:
            self.loop.close()


def last_turn(log):
    starts = of(e.ExecutionStarted, log)
    return log[starts[-1].seq :] if starts else []


def has_decline(events):
    return any(
        answer.reply == "reject" and answer.feedback is None for answer in of(e.PermissionAnswered, events)
    ) or any(failed.error.type == "permission.rejected" for failed in of(e.ToolFailed, events))


TestRunner = Runner.TestCase
TestRunner.settings = settings(max_examples=60, stateful_step_count=30)

"""A run's journal: what a replay sees, what it holds in memory, and its stored form."""

import asyncio
import gc
import json
import tracemalloc
from pathlib import Path

import pytest

from codemode import (
    Limits,
    Memory,
    Paused,
    Tool,
    ToolError,
)
from codemode.execution.journal import Journal
from effect import TestClock as Clock
from permission import (
    Always,
    Once,
)
from tests.host.pausing import BOTH, PAIR, Host


async def test_a_journal_is_freed_when_its_run_ends_with_no_help_from_the_collector():
    def journals():
        return sum(type(each) is Journal for each in gc.get_objects())

    gc.collect()
    gc.disable()
    try:
        before = journals()
        assert (await Host().run("await tools.note(1); return 2")).value == 2
        await asyncio.sleep(0)
        assert journals() == before
    finally:
        gc.enable()


async def test_timers_stand_still_and_the_date_jumps_and_limits_go_on():
    host = Host(limits=Limits(timeout_ms=10_000, max_tool_calls=2))
    source = """
        const start = Date.now(), sleep = (ms) => new Promise((done) => setTimeout(done, ms));
        const timer = sleep(7000);
        await tools.note(await sleep(4000)); await tools.refund({order: 1}); await timer;
        console.log(Math.round((Date.now() - start) / 1000),
          await tools.note().catch((error) => error.message));
        await sleep(3500)"""
    with Clock(autojump=True) as clock:
        first = await host.run(source)
        await clock.advance(3600)
        last = await host.resume(first, Once())
    assert last.logs[0].startswith("3607 The program has used its limit of 2 tool calls")
    assert last.error.kind == "TimeoutExceeded"


async def test_a_replay_sees_the_tools_the_search_and_the_memory_that_the_run_began_with():
    host = Host(Tool("gone", str))
    memory = (await host.run("state.count = 1", memory=Memory())).memory
    source = "const seen = [Object.keys(tools), search('gone').items.length, state.count++]"
    first = await host.run(f"{source}; await tools.refund({{order: 1}}); return seen", memory=memory)
    host.more = ()
    last = await host.resume(first, Once())
    assert last.value == [["gone", "note", "question", "refund"], 1, 1] and last.memory.state == {"count": 2}


async def test_a_replay_that_differs_runs_nothing():
    host = Host()
    first = await host.run("await tools.note(1); await tools.refund({order: 1})")
    opening, *rest = first.paused.entries
    other = Paused((opening.replace(b"note(1)", b"note(2)"), *rest))
    last = await host.toolbox().resume(other, {other.requests[0].id: Once()}, observe=host.events.append)
    assert "differs from the journal" in last.error.message and host.ran == [1] and host.is_balanced()
    assert "note(1): done" in last.to_text()


@pytest.mark.parametrize("now", [(), [Tool("pay", str, input_schema={"type": "string"}, idempotent=True)]])
async def test_a_call_that_a_crash_cut_off_may_have_taken_effect_whatever_became_of_its_tool(now):
    host = Host(Tool("pay", str))
    first = await host.run("await tools.pay({to: 'ann'}).catch(() => {}); await tools.refund({order: 1})")
    began = next(at for at, entry in enumerate(first.paused.entries) if entry.startswith(b'["began"'))
    host.more = now
    last = await host.resume(
        await host.toolbox().resume(Paused(first.paused.entries[: began + 1]), {}), Once()
    )
    assert 'pay({"to":"ann"}) had begun, and may have taken effect' in last.to_text()


@pytest.mark.parametrize(
    "order", ["tools.note(big), tools.refund({order: 1})", "tools.refund({order: 1}), tools.note(big)"]
)
async def test_a_journal_that_passes_its_size_is_dropped_and_later_blocks(order, monkeypatch):
    monkeypatch.setattr("codemode.execution.journal.MAX_JOURNAL_BYTES", 5000)
    outcome = await Host().run(f"const big = 'x'.repeat(6000); await Promise.all([{order}])")
    assert "keeps no journal" in outcome.error.message


async def test_a_run_pauses_whole_or_not_at_all_whichever_entry_passes_the_size(monkeypatch):
    source = "await tools.note(1); setTimeout(() => {}, 1); return await tools.refund({order: 1})"
    size, endings = sum(map(len, (await Host().run(source)).paused.entries)), set()
    for limit in range(100, size + 100, 7):
        monkeypatch.setattr("codemode.execution.journal.MAX_JOURNAL_BYTES", limit)
        outcome = await (host := Host()).run(source)
        endings.add(outcome.paused is None)
        if outcome.paused is None:
            assert "keeps no journal" in outcome.error.message
        else:
            assert (await host.resume(outcome, Once())).ok and len(host.ran) == 2
        assert host.is_balanced()
    assert endings == {True, False}


async def test_a_failure_is_replayed_as_it_was_read():
    async def broken(_):
        raise ToolError("half \ud83d")

    host = Host(Tool("broken", broken))
    source = f"const said = await tools.broken().catch((e) => e.message); {PAIR}; return said"
    assert (await host.resume(await host.run(source), Always())).value == "half \ufffd"


@pytest.mark.parametrize(
    ("spoil", "says"),
    [
        (lambda data: {**data, "journal": data["journal"][:-1]}, "cut short or edited"),
        (lambda data: json.loads(json.dumps(data).replace("order", "other")), "cut short or edited"),
        (lambda data: {"format": 1}, "cut short or edited"),
        (lambda data: {**data, "format": 2}, "newer"),
        (json.dumps, "not a str"),
    ],
)
async def test_a_spoiled_paused_gets_a_clear_error(spoil, says):
    with pytest.raises(ValueError, match=says):
        Paused.from_json(spoil((await Host().run(BOTH)).paused.to_json()))


async def test_a_paused_of_format_1_resumes():
    """The fixture was written by the release that made the format. Never write it again."""
    saved = json.loads((Path(__file__).with_name("fixtures") / "paused-1.json").read_text("utf-8"))
    host, paused = Host(), Paused.from_json(saved["paused"])
    outcome = await host.toolbox().resume(paused, {paused.requests[0].id: Once()})
    assert (outcome.value, outcome.memory.to_json()) == (saved["value"], saved["memory"])
    assert [order for _, order, _ in host.ran] == [2]
    assert Memory.from_json(saved["memory"]) == outcome.memory


def test_a_journal_holds_little_more_memory_than_its_limit_counts():
    journal = Journal(is_kept=True)
    journal.write("admitted", "call_0", "refund")
    tracemalloc.start()
    try:
        for number in range(1, 1000):
            journal.write("admitted", f"call_{number}", "refund")
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert held < 3 * sum(map(len, journal.entries))

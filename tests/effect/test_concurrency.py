"""Races, timeouts, bounded traversal, retries and the test clock."""

import asyncio
import time

import pytest
from returns.io import IOSuccess

import effect as fx
from effect import Die, Fail, Interrupt, TestClock, die, fail, monotonic, never, sleep, succeed, sync


def after(seconds, effect):
    return sleep(seconds).then(effect)


async def test_the_first_to_end_decides_a_race_and_the_loser_is_awaited(outcome, log, autojump):
    loser = never().ensuring(after(5, log.note("cleaned")))
    assert await outcome(fx.race(loser, after(1, succeed("won")))) == "won"
    assert await outcome(fx.race(loser, after(1, fail("lost")))) == (Fail("lost"),)
    assert log == ["cleaned", "cleaned"]


async def test_a_defect_in_the_loser_is_kept(outcome, autojump):
    loser = never().ensuring(die("bug"))
    assert await outcome(fx.race(loser, after(1, succeed("won")))) == (Die("bug"),)
    assert Die("bug") in await outcome(fx.timeout(loser, 1).catch(succeed))


async def test_timeout_fails_after_the_clean_up(outcome, autojump):
    (reason,) = await outcome(fx.timeout(never().ensuring(sleep(2)), 1.5))
    assert isinstance(reason.error, TimeoutError)
    assert str(reason.error) == "timed out after 1.5 s"
    assert autojump.monotonic() == 3.5


async def test_timeout_leaves_an_earlier_ending_alone_and_cancels_its_timer(outcome, autojump):
    assert await outcome(fx.timeout(after(1, succeed(1)), 9)) == 1
    assert await outcome(fx.timeout(fx.interrupt(), 9)) == (Interrupt(),)
    await autojump.advance(0)
    assert autojump.monotonic() == 1


async def test_timeout_works_inside_a_finalizer(outcome, log, autojump):
    await outcome(succeed(1).ensuring(fx.timeout(never(), 1).catch(lambda _: log.note("gave up"))))
    assert log == ["gave up"]


async def test_timeout_works_on_the_live_clock(outcome):
    assert await outcome(fx.timeout(never(), 0.001).catch(lambda error: succeed(error.seconds))) == 0.001


async def test_the_live_clock_tells_the_time(outcome):
    before = time.time()
    assert before <= await outcome(fx.wall_time()) <= time.time()


@pytest.mark.parametrize(("concurrency", "elapsed"), [(1, 10), (2, 5), (None, 4)])
async def test_for_each_keeps_order_and_its_bound(outcome, autojump, concurrency, elapsed):
    effect = fx.for_each(iter([4, 3, 2, 1]), lambda n: after(n, succeed(-n)), concurrency=concurrency)
    assert await outcome(effect) == [-4, -3, -2, -1]
    assert autojump.monotonic() == elapsed
    assert await outcome(effect) == [-4, -3, -2, -1]


async def test_a_failure_stops_the_others_and_starts_no_more(outcome, log, autojump):
    effects = [never().on_interrupt(log.note("stopped")), after(1, fail("no")), log.note("started")]
    assert await outcome(fx.gather(effects, concurrency=2)) == (Fail("no"),)
    assert log == ["stopped"]


async def test_failures_at_the_same_moment_are_all_kept(outcome):
    assert await outcome(fx.gather([fail("a"), fail("b")])) == (Fail("a"), Fail("b"))


async def test_gathering_nothing_gives_an_empty_list(outcome):
    assert await outcome(fx.gather([])) == []


async def test_retry_backs_off_and_the_last_failure_stands(outcome, log, autojump):
    effect = fx.retry(monotonic().tap(log.note).bind(fail), fx.Backoff(retries=3, initial=1, maximum=3))
    assert await outcome(effect) == (Fail(6),)
    assert log == [0, 1, 3, 6]


async def test_retry_stops_at_the_first_success(outcome, autojump):
    effect = monotonic().bind(lambda now: succeed(now) if now >= 2 else fail("early"))
    assert await outcome(fx.retry(effect, [1, 1, 1, 1])) == 2


@pytest.mark.parametrize(
    "ending", [die("bug"), fx.interrupt(), fail(1).ensuring(fx.interrupt()), fail("fatal")]
)
async def test_retry_repeats_only_the_failures_it_is_told_to(outcome, log, ending):
    await outcome(fx.retry(log.note("tried").then(ending), [0, 0], when=lambda error: error != "fatal"))
    assert log == ["tried"]


def test_jitter_only_shortens_a_delay():
    delays = list(fx.Backoff(retries=50, initial=2, factor=1, jitter=0.5))
    assert all(1 <= delay <= 2 for delay in delays)
    assert len(set(delays)) > 1


async def test_the_test_clock_moves_only_when_told(log):
    with TestClock(wall_time=1000) as clock:
        task = asyncio.create_task(
            fx.run(fx.for_each([2, 2, 2], lambda n: after(n, fx.wall_time()).tap(log.note)))
        )
        await clock.advance(5)
        assert (log, clock.monotonic()) == ([1002, 1004], 5)
        await clock.advance(1)
        assert await task == IOSuccess([1002, 1004, 1006])
    assert fx.current_clock() is not clock


async def test_the_test_clock_can_wait_for_work_that_goes_by_way_of_a_thread():
    with TestClock() as clock:
        nested = fx.from_async(lambda: fx.run(after(60, monotonic())))
        task = asyncio.create_task(fx.run(fx.blocking(int).then(nested).bind(fx.from_exit)))
        await clock.wait_for_sleepers()
        await clock.advance(60)
        assert await task == IOSuccess(60)


async def test_a_busy_fiber_does_not_stop_virtual_time(outcome, autojump):
    def spin(_):
        return fx.yield_now().bind(spin)

    assert await outcome(fx.race(spin(None), after(1, sync(autojump.monotonic)))) == 1


async def test_virtual_time_does_not_go_back():
    with pytest.raises(ValueError, match="forward"):
        await TestClock().advance(-1)

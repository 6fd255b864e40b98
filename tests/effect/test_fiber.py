"""The tree of fibers, and the rules of interruption."""

import asyncio
import gc

from returns.io import IOFailure, IOSuccess

import effect as fx
from effect import Cause, Die, Fail, Fiber, Interrupt, die, fail, fork, gen, never, succeed, yield_now

INTERRUPTED = IOFailure(Cause([Interrupt()]))


def started(effect, **options):
    return fork(effect, **options).tap(lambda _: yield_now())


def interrupted(effect):
    return started(effect).bind(Fiber.interrupt).bind(fx.from_exit)


async def test_join_ends_as_the_fiber_did(outcome):
    assert await outcome(fork(succeed(1)).bind(Fiber.join)) == 1
    assert await outcome(fork(fail("no")).bind(Fiber.join)) == (Fail("no"),)


async def test_a_child_ends_before_its_parent(outcome, log):
    child = never().ensuring(yield_now().then(log.note("child")))
    await outcome(fork(started(child)).bind(Fiber.join).then(log.note("parent")))
    assert log == ["child", "parent"]


async def test_a_defect_that_nobody_saw_joins_the_parents_cause(outcome):
    assert await outcome(started(die("bug"))) == (Die("bug"),)
    assert await outcome(started(never().ensuring(die("bug")))) == (Die("bug"),)


async def test_a_defect_that_was_seen_and_an_unjoined_failure_do_not(outcome):
    assert await outcome(started(die("bug")).bind(Fiber.exit).then(succeed(1))) == 1
    assert await outcome(started(fail("no")).then(succeed(1))) == 1


async def test_an_interrupted_fiber_skips_handlers_and_drops_the_failures_they_promised_to_remove(
    outcome, log
):
    effect = never().ensuring(fail("late"))
    assert await outcome(interrupted(effect)) == (Interrupt(), Fail("late"))
    assert await outcome(interrupted(effect.catch_cause(log.note).exit())) == (Interrupt(),)
    assert log == []


async def test_a_pending_interruption_lands_when_the_region_ends(outcome, log):
    region = yield_now().then(yield_now()).then(log.note("inside")).uninterruptible()
    assert await outcome(interrupted(region.then(log.note("outside")))) == (Interrupt(),)
    assert log == ["inside"]


async def test_restore_gives_back_only_what_held_outside_the_mask(outcome, log):
    masked = fx.mask(lambda restore: restore(yield_now().then(yield_now())).exit().bind(log.note))
    await outcome(interrupted(masked))
    await outcome(interrupted(masked.uninterruptible()))
    assert log == [INTERRUPTED, IOSuccess(None)]


async def test_a_fiber_interrupted_before_it_starts_runs_only_its_finalizers(outcome, log):
    effect = log.note("body").ensuring(log.note("finalizer"))
    assert await outcome(fork(effect).bind(Fiber.interrupt)) == INTERRUPTED
    assert log == ["finalizer"]


async def test_observers_and_poll_show_the_exit(outcome, log):
    @gen
    def main():
        fiber = yield from fork(succeed(1))
        fiber.observe(log.append)
        log.append(fiber.poll())
        yield from fiber.join()
        fiber.observe(log.append)
        return fiber.poll()

    assert await outcome(main()) == IOSuccess(1)
    assert log == [None, IOSuccess(1), IOSuccess(1)]


async def test_an_observer_that_raises_is_reported_and_stops_nothing(outcome, reports):
    @gen
    def main():
        fiber = yield from fork(succeed(1))
        fiber.observe(lambda _: 1 / 0)
        return (yield from fiber.join())

    assert await outcome(main()) == 1
    assert [type(each) for each in reports] == [ZeroDivisionError]


async def test_a_detached_fiber_can_be_abandoned(outcome, autojump):
    release = fx.Deferred()

    @gen
    def main():
        fiber = yield from started(never().ensuring(release.wait()), detached=True)
        yield from fx.timeout(fiber.interrupt(), 1).catch(succeed)
        return fiber

    fiber = await outcome(main())
    assert not fiber.done
    release.succeed(None)
    assert await outcome(fiber.exit()) == INTERRUPTED


async def test_a_spawned_fiber_starts_later_and_outlives_its_spawner(outcome):
    release, steps = fx.Deferred(), []

    def start(spawn):
        fiber = spawn(fx.sync(lambda: steps.append("child")).then(release.wait()).then(succeed(7)))
        steps.append("spawned")
        return fiber

    fiber = await outcome(fx.spawner().map(start))
    release.succeed(None)
    assert (await outcome(fiber.join()), steps) == (7, ["spawned", "child"])


async def test_a_detached_fibers_unseen_defect_is_reported(outcome, reports):
    await outcome(started(die("bug"), detached=True).then(succeed(None)))
    gc.collect()
    assert [each.reason for each in reports] == [Die("bug")]


async def test_another_thread_can_interrupt(outcome):
    effect = started(never()).tap(lambda fiber: fx.blocking(fiber.request_interrupt)).bind(Fiber.exit)
    assert await outcome(effect) == INTERRUPTED


async def test_a_fiber_that_never_waits_lets_the_loop_run_and_can_be_interrupted(outcome):
    def spin(_):
        return succeed(None).bind(spin)

    assert await outcome(fx.race(spin(None), fx.from_async(lambda: asyncio.sleep(0, "turned")))) == "turned"


async def test_a_hundred_thousand_fibers_side_by_side(outcome):
    @gen
    def main():
        fibers = []
        for number in range(100_000):
            fibers.append((yield from fork(succeed(number))))
        total = 0
        for fiber in fibers:
            total += yield from fiber.join()
        return total

    assert await outcome(main()) == sum(range(100_000))


async def test_ten_thousand_generations_of_fibers_end_together(outcome):
    bottom = fx.Deferred()

    def descend(depth):
        if depth == 0:
            return fx.sync(lambda: bottom.succeed(None)).then(never()).ensuring(die("deep"))
        return fork(fx.suspend(lambda: descend(depth - 1))).then(never())

    assert await outcome(fork(descend(10_000)).then(bottom.wait())) == (Die("deep"),)

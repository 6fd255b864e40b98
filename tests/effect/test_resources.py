"""Acquire and release, scopes, and Python's context managers."""

import asyncio
import sqlite3
from contextlib import asynccontextmanager, closing, nullcontext, suppress

import anyio
import pytest
from returns.io import IOFailure

import effect as fx
from effect import Cause, Die, Fail, Interrupt, die, fail, gen, never, succeed, using, using_async, yield_now


def interrupted_at(signal, effect):
    return fx.fork(effect).tap(lambda _: signal.wait()).bind(fx.Fiber.interrupt).bind(fx.from_exit)


async def test_release_sees_the_resource_and_the_exit(outcome, log):
    effect = fx.acquire_release(succeed("file"), fail, lambda *seen: log.note(seen))
    assert await outcome(effect) == (Fail("file"),)
    assert log == [("file", IOFailure(Cause([Fail("file")])))]


async def test_what_was_not_acquired_is_not_released(outcome, log):
    assert await outcome(fx.acquire_release(fail("no"), succeed, lambda *_: log.note("released"))) == (
        Fail("no"),
    )
    assert log == []


async def test_a_scope_releases_in_reverse_order_even_when_a_release_dies(outcome, log):
    @gen
    def body(scope):
        yield from scope.acquire(succeed("first"), log.note)
        yield from scope.add_finalizer(die("bug"))
        yield from scope.fork(never().ensuring(yield_now().then(log.note("fiber"))))
        yield from scope.acquire(succeed("last"), log.note)

    assert await outcome(fx.scoped(body)) == (Die("bug"),)
    assert log == ["last", "fiber", "first"]


async def test_a_scope_holds_any_number_of_finalizers(outcome, log):
    await outcome(
        fx.scoped(lambda scope: fx.for_each(range(5000), lambda n: scope.add_finalizer(log.note(n))))
    )
    assert log == list(reversed(range(5000)))


async def test_a_closed_scope_releases_at_once(outcome, log):
    await outcome(fx.scoped(succeed).bind(lambda scope: scope.acquire(succeed("late"), log.note)))
    assert log == ["late"]


async def test_a_transaction_commits_on_success_and_rolls_back_on_any_cause(outcome):
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("create table t (n)")

        def insert(number, ending):
            return using(
                lambda: db,
                lambda db: fx.sync(lambda: db.execute("insert into t values (?)", [number])).then(ending),
            )

        for number, ending in enumerate([fail("no"), succeed(1), die("bug"), fx.interrupt()]):
            assert await outcome(insert(number, ending)) == await outcome(ending)
        assert db.execute("select n from t").fetchall() == [(1,)]


async def test_a_manager_cannot_suppress_a_cause(outcome):
    error = ValueError()
    assert await outcome(using(lambda: suppress(ValueError), lambda _: die(error))) == (Die(error),)


async def test_a_managers_own_exception_joins_the_cause(outcome):
    bug = OSError()

    class Broken(nullcontext):
        def __exit__(self, *_):
            raise bug

        async def __aexit__(self, *_):
            raise bug

    for use in (using, using_async):
        assert await outcome(use(Broken, lambda _: die("first"))) == (Die("first"), Die(bug))
        assert await outcome(use(Broken, succeed)) == (Die(bug),)


@pytest.mark.parametrize("group", [asyncio.TaskGroup, anyio.create_task_group])
async def test_a_task_group_is_a_resource_and_a_typed_error_stays_typed(outcome, group):
    assert await outcome(using_async(group, lambda _: succeed(1))) == 1
    assert await outcome(using_async(group, lambda _: fail("no"))) == (Fail("no"),)


async def test_a_manager_that_cancels_its_task_interrupts_the_body(outcome, log):
    body = never().on_interrupt(log.note("stopped"))
    (reason,) = await outcome(using_async(lambda: asyncio.timeout(0), lambda _: body))
    assert isinstance(reason.defect, TimeoutError)
    assert log == ["stopped"]


async def test_entering_can_be_interrupted(outcome, log):
    entering = fx.Deferred()

    @asynccontextmanager
    async def manager():
        entering.succeed(None)
        yield await asyncio.Event().wait()

    assert await outcome(interrupted_at(entering, using_async(manager, log.note))) == (Interrupt(),)
    assert log == []


async def test_leaving_cannot_be_interrupted(outcome, log):
    leaving = fx.Deferred()

    @asynccontextmanager
    async def manager():
        yield
        leaving.succeed(None)
        for _ in range(10):
            await asyncio.sleep(0)
        log.append("left")

    assert await outcome(interrupted_at(leaving, using_async(manager, succeed))) == (Interrupt(),)
    assert log == ["left"]

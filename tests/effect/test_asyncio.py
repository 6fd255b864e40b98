"""The bridge to asyncio and to threads, in both directions."""

import asyncio
import contextvars
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import anyio
import pytest
from returns.io import IOSuccess

import effect as fx
from effect import Die, Fiber, Interrupt, from_async, never, run, run_sync, succeed, sync, yield_now

user = contextvars.ContextVar("user", default=None)


def interrupted(effect):
    under_way = yield_now().then(yield_now())  # One turn for the fiber to start, and one for its task.
    return fx.fork(effect).tap(lambda _: under_way).bind(Fiber.interrupt).bind(fx.from_exit)


@pytest.fixture
def slow_to_stop(log):
    return never().ensuring(yield_now().then(yield_now()).then(log.note("cleaned")))


async def test_cancelling_run_waits_for_clean_up_however_often_it_is_asked(slow_to_stop, log):
    task = asyncio.create_task(run(slow_to_stop))
    while not task.done():
        await asyncio.sleep(0)
        task.cancel()
    assert task.cancelled()
    assert log == ["cleaned"]


async def test_a_defect_behind_a_cancellation_is_logged_and_chained(caplog):
    bug = ValueError("in clean-up")
    with pytest.raises(TimeoutError) as raised:
        async with asyncio.timeout(0):
            await run(never().ensuring(fx.die(bug)))
    assert raised.value.__cause__.__cause__ is bug
    assert "ValueError: in clean-up" in caplog.text


async def test_a_task_group_works_around_run(slow_to_stop, log):
    with pytest.raises(ExceptionGroup) as raised:
        async with asyncio.TaskGroup() as group:
            group.create_task(run(slow_to_stop))
            await asyncio.sleep(0)
            raise KeyError
    assert [type(each) for each in raised.value.exceptions] == [KeyError]
    assert log == ["cleaned"]


async def test_an_anyio_scope_works_around_run(slow_to_stop, log):
    with anyio.move_on_after(0) as scope:
        await run(slow_to_stop)
    assert scope.cancelled_caught
    assert log == ["cleaned"]


async def test_timeouts_groups_and_scopes_work_inside_from_async(outcome):
    async def work():
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(0):
                await asyncio.Event().wait()
        with anyio.move_on_after(0):
            await anyio.sleep_forever()
        async with asyncio.TaskGroup() as group:
            task = group.create_task(asyncio.sleep(0, "done"))
        return task.result()

    assert await outcome(from_async(work)) == "done"


async def test_swallowing_the_cancellation_does_not_undo_the_interruption(outcome, log):
    async def stubborn():
        try:
            await asyncio.Event().wait()
        except asyncio.CancelledError:
            await asyncio.sleep(0)
            log.append("swallowed")

    assert await outcome(interrupted(from_async(stubborn).then(log.note("went on")))) == (Interrupt(),)
    assert log == ["swallowed"]


async def test_an_exception_during_cancellation_joins_the_cause(outcome):
    bug = ValueError()

    async def work():
        try:
            await asyncio.Event().wait()
        finally:
            raise bug

    assert await outcome(interrupted(from_async(work))) == (Interrupt(), Die(bug))


async def test_a_stray_cancellation_is_a_defect(outcome):
    future = asyncio.Future()
    future.cancel()
    (reason,) = await outcome(from_async(lambda: future))
    assert isinstance(reason.defect, asyncio.CancelledError)


async def test_context_variables_reach_fibers_awaitables_and_threads(outcome):
    async def read():
        return user.get()

    user.set("ada")
    readers = [sync(user.get), from_async(read), fx.blocking(user.get)]
    assert await outcome(fx.gather(readers)) == ["ada"] * 3


async def test_a_fiber_keeps_what_its_awaitable_sets_and_its_parent_does_not(outcome):
    async def write():
        user.set("inner")

    user.set("outer")
    child = fx.fork(from_async(write).then(sync(user.get))).bind(Fiber.join)
    assert await outcome(fx.for_each([child, sync(user.get)], lambda each: each)) == ["inner", "outer"]


async def test_yield_now_turns_the_loop(outcome, log):
    later = sync(lambda: asyncio.get_running_loop().call_soon(log.append, "loop"))
    await outcome(later.then(yield_now()).then(log.note("fiber")))
    assert log == ["loop", "fiber"]


async def test_from_callback_takes_the_first_answer_and_cancels_on_interruption(outcome, log):
    def twice(resume):
        resume(succeed(1))
        resume(succeed(2))

    assert await outcome(fx.from_callback(twice)) == 1
    await outcome(interrupted(fx.from_callback(lambda resume: lambda: log.note("cancelled"))))
    assert log == ["cancelled"]


@pytest.mark.parametrize("answers_first", [False, True])
async def test_a_register_that_raises_is_a_defect(outcome, answers_first):
    bug = ValueError()

    def register(resume):
        if answers_first:
            resume(succeed(1))
        raise bug

    assert await outcome(fx.from_callback(register)) == (Die(bug),)


async def test_an_interrupted_thread_is_abandoned_and_its_late_exception_reported(outcome):
    release, reported, bug = threading.Event(), asyncio.Future(), ValueError()

    def stuck():
        release.wait()
        raise bug

    loop = asyncio.get_running_loop()
    previous = loop.get_exception_handler()
    loop.set_exception_handler(lambda _, context: reported.set_result(context["exception"]))
    assert await outcome(interrupted(fx.blocking(stuck))) == (Interrupt(),)
    release.set()
    assert await reported is bug
    loop.set_exception_handler(previous)


@pytest.mark.parametrize("shutdown", [KeyboardInterrupt, SystemExit])
@pytest.mark.parametrize("lift", [sync, from_async, fx.blocking])
def test_a_shutdown_runs_all_clean_up_and_goes_on_up(log, shutdown, lift):
    def stop():
        raise shutdown

    child = lift(stop).catch_cause(log.note).ensuring(yield_now().then(log.note("child")))
    with pytest.raises(shutdown):
        run_sync(fx.fork(child).then(never()).exit().ensuring(log.note("parent")))
    assert sorted(log) == ["child", "parent"]


async def test_run_sync_inside_a_loop_says_what_to_do():
    with pytest.raises(RuntimeError, match="await run"):
        run_sync(succeed(1))


def test_threads_run_their_own_loops_and_share_a_semaphore():
    lock, counter = fx.Semaphore(1), [0]

    def bump(before):
        return yield_now().then(sync(lambda: counter.__setitem__(0, before + 1)))

    work = fx.gather([lock.hold(sync(lambda: counter[0]).bind(bump))] * 50).map(len)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run_sync, [work] * 4)) == [IOSuccess(50)] * 4
    assert counter == [200]


def test_abandoned_work_holds_up_neither_run_sync_nor_the_process():
    program = """
import asyncio, threading
from effect import *

async def immortal():
    while True:
        try:
            await asyncio.Event().wait()
        except asyncio.CancelledError:
            pass

stuck = [from_async(immortal), blocking(threading.Event().wait)]
print(run_sync(for_each(stuck, lambda each: fork(each, detached=True)).then(sleep(0)).then(sleep(0))))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout) == (0, "<IOResult: <Success: None>>\n")


def test_ctrl_c_runs_the_clean_up_of_run_sync():
    program = """
import signal
from effect import *

signal.signal(signal.SIGINT, signal.default_int_handler)
ctrl_c = sync(lambda: signal.raise_signal(signal.SIGINT))
try:
    run_sync(ctrl_c.then(never()).ensuring(sync(lambda: print("cleaned"))))
except KeyboardInterrupt:
    print("raised")
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60)
    assert done.stdout.split() == ["cleaned", "raised"]

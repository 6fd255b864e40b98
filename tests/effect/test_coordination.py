"""Deferred values, semaphores and queues."""

import threading

from returns.io import IOSuccess

import effect as fx
from effect import Deferred, Fail, Queue, Semaphore, fork, gen, sleep, sync, yield_now


async def test_every_waiter_gets_the_first_result(outcome):
    deferred = Deferred()
    setter = yield_now().then(sync(lambda: (deferred.succeed(1), deferred.fail("late"))))
    assert await outcome(fx.gather([deferred.wait(), deferred.wait(), setter])) == [1, 1, (True, False)]
    assert await outcome(deferred.wait()) == 1


async def test_another_thread_can_complete_a_deferred(outcome):
    deferred = Deferred()
    thread = threading.Thread(target=deferred.fail, args=["no"])
    assert await outcome(fork(sync(thread.start)).then(deferred.wait())) == (Fail("no"),)


def test_completing_a_deferred_after_its_waiters_loop_has_closed_is_harmless():
    deferred = Deferred()
    fx.run_sync(fork(deferred.wait(), detached=True).then(yield_now()))
    assert deferred.succeed(1)


async def test_a_semaphore_serves_in_order_up_to_its_bound(outcome, autojump):
    semaphore = Semaphore(2)
    turn = semaphore.hold(fx.monotonic().tap(lambda _: sleep(1)))
    assert await outcome(fx.gather([turn] * 5)) == [0, 0, 1, 1, 2]
    assert semaphore.available == 2


async def test_a_waiter_that_gives_up_takes_no_permit(outcome, autojump):
    semaphore = Semaphore(1)
    impatient = fx.timeout(semaphore.hold(fx.succeed("got it")), 1).catch(lambda _: fx.succeed("gave up"))
    effects = [semaphore.hold(sleep(5)), impatient, semaphore.hold(fx.monotonic())]
    assert await outcome(fx.gather(effects)) == [None, "gave up", 5]
    assert semaphore.available == 1


async def test_a_full_queue_holds_the_producer_back(outcome, autojump):
    queue = Queue(2)
    producer = fx.for_each("abcd", lambda item: queue.put(item).then(fx.monotonic()))
    consumer = fx.for_each(range(4), lambda _: sleep(1).then(queue.take()))
    assert await outcome(fx.gather([producer, consumer])) == [[0, 0, 1, 2], list("abcd")]


async def test_a_taker_interrupted_as_it_wakes_leaves_the_item_to_the_next(outcome):
    queue = Queue()

    @gen
    def main():
        first, second = yield from fx.for_each([queue.take()] * 2, fork)
        yield from yield_now()
        queue.put_nowait("item")
        first.request_interrupt()
        return (yield from second.exit())

    assert await outcome(main()) == IOSuccess("item")


async def test_an_item_that_comes_with_the_timeout_is_not_lost(outcome, autojump):
    queue = Queue()
    taker = fx.timeout(queue.take(), 1).map(lambda item: [item]).catch(lambda _: fx.succeed([]))
    _, taken = await outcome(fx.gather([sleep(1).then(queue.put("item")), taker]))
    assert taken + queue.drain() == ["item"]


async def test_plain_code_can_fill_and_drain_a_queue(outcome):
    queue = Queue(1)
    assert (queue.put_nowait(1), queue.put_nowait(2), len(queue)) == (True, False, 1)
    assert await outcome(fx.gather([queue.put(3), yield_now().then(sync(queue.drain))])) == [None, [1]]
    assert queue.drain() == [3]


async def test_a_thread_can_feed_a_queue(outcome):
    queue = Queue()
    feeder = fx.blocking(lambda: [queue.put_nowait(number) for number in range(500)])
    taken, _ = await outcome(fx.gather([fx.for_each(range(500), lambda _: queue.take()), feeder]))
    assert taken == list(range(500))

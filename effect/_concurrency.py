"""Effects run side by side. No branch outlives its combinator, and no branch's defect is lost."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Generic

from returns.result import Failure

from effect._cause import Cause, Die, Fail, Interrupt, Reason
from effect._clock import current_clock, expect_delay
from effect._constructors import Gen, gen, suspend, sync
from effect._containers import from_exit, to_result
from effect._effect import NOTHING, B, C, Effect, Exit, F, G, expect_effect, fail_cause
from effect._fiber import Fiber, fork
from effect._queue import Queue
from effect._semaphore import expect_count


class TimedOut(TimeoutError):
    """The typed error of `timeout`."""

    def __init__(self, seconds: float) -> None:
        super().__init__(seconds)
        self.seconds = seconds

    def __str__(self) -> str:
        return f"timed out after {self.seconds:g} s"


def race(first: Effect[B, F], *others: Effect[B, F]) -> Effect[B, F]:
    """End as the first effect to end does, whether or not it succeeds.

    The losers are interrupted and awaited, and their defects join the cause.
    """
    effects = [expect_effect(effect) for effect in (first, *others)]

    @gen
    def compete(branches: _Branches[B, F]) -> Gen[B, F]:
        for effect in effects:
            yield from branches.start(effect)
        return (yield from branches.join_next())

    return _branching(compete, keep=(Die,))


def timeout(effect: Effect[B, F], seconds: float) -> Effect[B, F | TimedOut]:
    """Interrupt `effect` after a delay, wait for its clean-up, and fail with `TimedOut`.

    A value that arrives at the last moment is kept, and so is a failure of the clean-up.
    """
    expect_effect(effect)
    delay = expect_delay(seconds)

    def watch(branches: _Branches[B, F]) -> Effect[B, F | TimedOut]:
        expired = False

        def expire() -> None:
            nonlocal expired
            expired = True
            branches.interrupt()

        def explain(cause: Cause[F]) -> Effect[B, F | TimedOut]:
            if not expired:
                return fail_cause(cause)
            error: Fail[F | TimedOut] = Fail(TimedOut(seconds))
            return fail_cause(Cause(error if isinstance(each, Interrupt) else each for each in cause.reasons))

        def wait(_: object) -> Effect[B, F]:
            return branches.join_next().ensuring(sync(current_clock().call_later(delay, expire)))

        return branches.start(effect).bind(wait).catch_cause(explain)

    return _branching(watch, keep=(Die,))


def gather(effects: Iterable[Effect[B, F]], *, concurrency: int | None = None) -> Effect[list[B], F]:
    """Run effects side by side, and give their values in order. `for_each` has the rules."""
    return for_each([expect_effect(each) for each in effects], lambda each: each, concurrency=concurrency)


def for_each(
    items: Iterable[C], function: Callable[[C], Effect[B, F]], *, concurrency: int | None = 1
) -> Effect[list[B], F]:
    """Run an effect for each item, at most `concurrency` at once, and give the values in order.

    None means no bound. After the first failure nothing more starts, and the effects that are
    running are interrupted and awaited. Their errors and defects join the cause.
    """
    inputs = tuple(items)  # An iterator would be empty on the second run.
    bound = len(inputs) if concurrency is None else expect_count(concurrency, "concurrency")

    @gen
    def in_turn() -> Gen[list[B], F]:
        values = []
        for item in inputs:
            values.append((yield from expect_effect(function(item))))
        return values

    @gen
    def side_by_side(branches: _Branches[None, F]) -> Gen[list[B], F]:
        values: dict[int, B] = {}

        def compute(index: int) -> Effect[None, F]:
            return suspend(lambda: function(inputs[index])).map(lambda value: values.update({index: value}))

        for index in range(len(inputs)):
            while len(branches) >= bound or branches.any_ended:
                yield from branches.join_next()
            yield from branches.start(compute(index))
        while branches:
            yield from branches.join_next()
        return [values[index] for index in range(len(inputs))]

    return in_turn() if concurrency == 1 else _branching(side_by_side, keep=(Fail, Die))


class _Branches(Generic[B, F]):
    """The fibers that a combinator has started and not yet joined."""

    def __init__(self) -> None:
        self._fibers: dict[Fiber[B, F], None] = {}
        self._ended: Queue[tuple[Fiber[B, F], Exit[B, F]]] = Queue()

    def __len__(self) -> int:
        return len(self._fibers)

    @property
    def any_ended(self) -> bool:
        return len(self._ended) > 0

    def start(self, effect: Effect[B, F]) -> Effect[None]:
        return fork(effect).map(self._track).uninterruptible()

    def join_next(self) -> Effect[B, F]:
        """End as the next branch to end does."""
        return self._ended.take().bind(self._join)

    def interrupt(self) -> None:
        for fiber in self._fibers:
            fiber.request_interrupt()

    @gen
    def stop(self, keep: tuple[type, ...]) -> Gen[None, F]:
        """Interrupt and await the branches that are left, and end with their reasons of these kinds."""
        self.interrupt()
        kept: list[Reason[F]] = []
        for fiber in self._fibers:
            result = to_result((yield from fiber.exit()))
            if isinstance(result, Failure):
                kept += (reason for reason in result.failure().reasons if type(reason) in keep)
        yield from fail_cause(Cause(kept)) if kept else NOTHING

    def _track(self, fiber: Fiber[B, F]) -> None:
        self._fibers[fiber] = None
        fiber.observe(lambda exit: self._ended.put_nowait((fiber, exit)))

    def _join(self, ended: tuple[Fiber[B, F], Exit[B, F]]) -> Effect[B, F]:
        # The step that forgets the fiber also hands on its ending, so no interruption can come between.
        fiber, exit = ended
        del self._fibers[fiber]
        return from_exit(exit)


def _branching(body: Callable[[_Branches[B, F]], Effect[C, G]], keep: tuple[type, ...]) -> Effect[C, F | G]:
    def begin() -> Effect[C, F | G]:
        branches: _Branches[B, F] = _Branches()
        return body(branches).ensuring(branches.stop(keep))

    return suspend(begin)

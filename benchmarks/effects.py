"""What `effect` costs beside `returns` and bare asyncio, in one run: `python benchmarks/effects.py`."""

import asyncio
import sys
import time
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from returns.io import IOResult, IOSuccess

from effect import Effect, Gen, fork, from_async, gather, gen, run, succeed

ROUNDS = 15
COUNT = 5_000


async def returns_binds() -> None:
    result: IOResult[int, str] = IOSuccess(0)
    for _ in range(COUNT):
        result = result.bind(lambda number: IOSuccess(number + 1))


async def effect_binds() -> None:
    effect: Effect[int] = succeed(0)
    for _ in range(COUNT):
        effect = effect.bind(lambda number: succeed(number + 1))
    await run(effect)


async def one() -> int:
    return 1


async def tasks_in_turn() -> None:
    for _ in range(COUNT):
        await asyncio.create_task(one())


async def tasks_at_once() -> None:
    for task in [asyncio.create_task(one()) for _ in range(COUNT)]:
        await task


async def asyncio_gather() -> None:
    await asyncio.gather(*(one() for _ in range(COUNT)))


@gen
def fibers_in_turn() -> Gen[None]:
    for _ in range(COUNT):
        fiber = yield from fork(succeed(1))
        yield from fiber.join()


@gen
def fibers_at_once() -> Gen[None]:
    fibers = []
    for _ in range(COUNT):
        fibers.append((yield from fork(succeed(1))))
    for fiber in fibers:
        yield from fiber.join()


@gen
def awaitables_in_turn() -> Gen[None]:
    for _ in range(COUNT):
        yield from from_async(one)


class Contest(NamedTuple):
    name: str
    ours: Callable[[], Awaitable[object]]
    peer_name: str
    peer: Callable[[], Awaitable[object]]
    bound: float | None = None


CONTESTS = (
    Contest("bind, built and run", effect_binds, "IOResult.bind", returns_binds, 1.5),
    Contest("fork and join, in turn", lambda: run(fibers_in_turn()), "a task", tasks_in_turn, 2),
    Contest("fork and join, at once", lambda: run(fibers_at_once()), "a task", tasks_at_once, 2),
    Contest("from_async, in turn", lambda: run(awaitables_in_turn()), "a task", tasks_in_turn),
    Contest("gather of from_async", lambda: run(gather([from_async(one)] * COUNT)), "gather", asyncio_gather),
)


async def microseconds_each(work: Callable[[], Awaitable[object]]) -> float:
    start = time.process_time()
    await work()
    return (time.process_time() - start) / COUNT * 1e6


async def main() -> int:
    print(f"CPU microseconds each, best of {ROUNDS} rounds of {COUNT:,}")
    missed = 0
    for contest in CONTESTS:
        # The two take turns, so that a busy moment on the machine falls on both.
        rounds = [
            (await microseconds_each(contest.ours), await microseconds_each(contest.peer))
            for _ in range(ROUNDS)
        ]
        ours, peer = map(min, zip(*rounds, strict=True))
        verdict = "" if contest.bound is None else f"(at most {contest.bound}x)"
        print(
            f"{contest.name:24}{ours:7.2f}   {contest.peer_name:14}{peer:7.2f}{ours / peer:7.2f}x {verdict}"
        )
        missed += contest.bound is not None and ours / peer > contest.bound
    return missed


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))

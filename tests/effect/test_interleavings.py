"""Random concurrent programs, interrupted at every point, keep the runtime's promises."""

from collections import Counter
from contextlib import asynccontextmanager
from itertools import count
from unittest.mock import patch

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from returns.result import Failure

import effect as fx
from effect import _interpreter

leaves = st.sampled_from(["succeed", "fail", "die", "raise", "yield", "await", "interrupt"])
unary = st.sampled_from(
    ["scope", "fork", "join", "timeout", "shield", "catch", "hold", "finally", "async with"]
)
binary = st.sampled_from(["then", "race", "gather", "ensuring", "bracket"])
programs = st.recursive(
    st.tuples(leaves),
    lambda inner: st.tuples(unary, inner) | st.tuples(binary, inner, inner),
    max_leaves=6,
)


class Trial:
    """One run of a program, interrupted after `stop_after` steps of the interpreter, in whichever fiber."""

    def __init__(self, stop_after):
        self.stop_after = stop_after
        self.steps = 0
        self.victim = None
        self.names = count()
        self.acquired, self.released = Counter(), Counter()
        self.defects = set()
        self.fibers = set()
        self.outlived = []
        self.semaphores = []

    def tick(self):
        if self.victim is not None:
            if self.steps == self.stop_after:
                self.victim.request_interrupt()
            self.steps += 1

    def open(self):
        name = next(self.names)
        self.acquired[name] += 1
        return name

    def close(self, name):
        return fx.sync(lambda: self.released.update([name]))

    def defect(self):
        defect = RuntimeError(next(self.names))
        self.defects.add(defect)
        return defect

    def explode(self):
        raise self.defect()

    async def explode_later(self):
        self.explode()

    @asynccontextmanager
    async def manager(self):
        name = self.open()
        try:
            yield
        finally:
            await fx.run(fx.yield_now())
            self.released[name] += 1

    def build(self, node):
        op, *operands = node
        a, b = [*map(self.build, operands), None, None][:2]

        @fx.gen
        def with_finally():
            name = self.open()
            try:
                yield from a
            finally:
                self.released[name] += 1

        def hold():
            self.semaphores.append(fx.Semaphore(1))
            return fx.gather([self.semaphores[-1].hold(a)] * 2)

        def release(name, _):
            return b.ensuring(self.close(name))

        return {
            "succeed": lambda: fx.succeed(1),
            "fail": lambda: fx.fail("error"),
            "die": lambda: fx.suspend(lambda: fx.die(self.defect())),
            "raise": lambda: fx.sync(self.explode),
            "yield": fx.yield_now,
            "await": lambda: fx.from_async(self.explode_later),
            "interrupt": fx.interrupt,
            "scope": lambda: fx.scoped(lambda scope: scope.acquire(fx.sync(self.open), self.close).then(a)),
            "fork": lambda: fx.fork(fx.fork(a).then(fx.yield_now())).bind(fx.Fiber.join),
            "join": lambda: fx.fork(a).bind(fx.Fiber.join),
            "timeout": lambda: fx.timeout(a, 0),
            "shield": lambda: a.uninterruptible(),
            "catch": lambda: a.map_error(lambda _: "error").catch(fx.succeed),
            "hold": lambda: fx.suspend(hold),
            "finally": with_finally,
            "async with": lambda: fx.using_async(self.manager, lambda _: a),
            "then": lambda: a.then(b),
            "race": lambda: fx.race(a, b),
            "gather": lambda: fx.gather([a, b]),
            "ensuring": lambda: a.ensuring(b),
            "bracket": lambda: fx.acquire_release(fx.sync(self.open), lambda _: a, release),
        }[op]()

    def run(self, program, steps_per_turn):
        step = _interpreter.Interpreter.step

        def counted(interpreter):
            fiber = interpreter.fiber
            self.fibers.add(fiber)
            if fiber._parent is not None and fiber._parent.done:
                self.outlived.append(fiber)
            self.tick()
            step(interpreter)

        @fx.gen
        def main():
            self.victim = yield from fx.fork(self.build(program))
            exit = yield from self.victim.exit()
            self.outlived += [
                each for each in self.fibers if not each.done and each is not self.victim._parent
            ]
            return (yield from fx.from_exit(exit))

        # With one step to a turn, there is no place between two instructions that is not tried.
        with (
            patch.object(_interpreter, "_STEPS_PER_TURN", steps_per_turn),
            patch.object(_interpreter.Interpreter, "step", counted),
        ):
            return fx.to_result(fx.run_sync(main()))


@pytest.mark.parametrize(("steps_per_turn", "examples"), [(1, 40), (256, 150)])
def test_interruption_anywhere_leaks_no_resource_fiber_or_defect(steps_per_turn, examples):
    @settings(max_examples=examples)
    @given(programs)
    @example(("join", ("succeed",)))
    @example(("fork", ("ensuring", ("yield",), ("die",))))
    @example(("race", ("scope", ("await",)), ("async with", ("raise",))))
    def check(program):
        for stop_after in count():
            trial = Trial(stop_after)
            result = trial.run(program, steps_per_turn)
            assert trial.released == trial.acquired
            assert trial.outlived == []
            assert all(semaphore.available == 1 for semaphore in trial.semaphores)
            reported = result.failure().defects if isinstance(result, Failure) else ()
            assert trial.defects <= set(reported)
            # Beside a defect, a typed error becomes one. Anything else is a bug of the runtime's.
            assert all(
                each == "error" or isinstance(each, fx.TimedOut) for each in set(reported) - trial.defects
            )
            if trial.steps <= stop_after:
                break

    check()

"""`Promise.all`, `allSettled`, `any` and `race`: one walk over the entrants, and a rule for each."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import ClassVar

from codemode.engine.stdlib.promise.capability import PROMISE, Capability, new_capability
from codemode.engine.vm.jobs.promises import Promise, mark_losers
from codemode.engine.vm.metering.meter import guarded
from codemode.engine.vm.operations.access import get, invoke
from codemode.engine.vm.operations.iteration import Iterating
from codemode.engine.vm.values.arrays import JSArray
from codemode.engine.vm.values.errors import ERROR_PROTOTYPES, JSError, Throw, type_error
from codemode.engine.vm.values.functions import JSFunction, native
from codemode.engine.vm.values.kinds import Value
from codemode.engine.vm.values.objects import new_object


class Combination:
    """One call of a combinator. `remaining` counts the empty slots, and one more until the walk is over."""

    __slots__ = ("capability", "decided", "entrants", "remaining", "results")

    winning: ClassVar[tuple[str, ...]] = ()
    """The states in which one entrant makes losers of the rest."""

    def __init__(self, capability: Capability) -> None:
        self.capability = capability
        self.entrants: list[Promise] = []
        self.results: list[Value] = []
        self.remaining = 1
        self.decided = False

    def handlers(self) -> tuple[JSFunction, JSFunction]:
        """What the next entrant's `then` is given."""
        raise NotImplementedError

    def complete(self) -> Value:
        """Every slot is filled."""
        return self.capability.resolve(JSArray(self.results))

    def close(self) -> None:
        """The walk is over."""
        self.remaining -= 1
        if not self.remaining:
            self.complete()

    def new_slot(self) -> Callable[..., Value]:
        """The code of a function that fills the next slot, the first time it is called."""
        index, filled = len(self.results), False
        self.results.append(None)
        self.remaining += 1

        def fill(this: Value, result: Value = None, *_: Value) -> Value:
            nonlocal filled
            if filled:
                return None
            filled = True
            self.results[index] = result
            self.remaining -= 1
            return None if self.remaining else self.complete()

        return fill

    def watch(self, entrant: Promise) -> None:
        self.entrants.append(entrant)
        if self.winning:
            settled = partial(self._settled, entrant)
            entrant.subscribe(settled, settled)

    def _settled(self, entrant: Promise, _: Value) -> None:
        if entrant.state in self.winning and not self.decided:
            self.decided = True
            mark_losers(self.entrants)
            self.entrants = []  # Or the slowest loser would keep the values of all the others.


class All(Combination):
    __slots__ = ()

    def handlers(self) -> tuple[JSFunction, JSFunction]:
        return native(self.new_slot(), "", 1), self.capability.rejecter


class AllSettled(Combination):
    __slots__ = ()

    def handlers(self) -> tuple[JSFunction, JSFunction]:
        fill = self.new_slot()

        def fulfilled(this: Value, value: Value = None, *_: Value) -> Value:
            return fill(None, new_object({"status": "fulfilled", "value": value}))

        def rejected(this: Value, reason: Value = None, *_: Value) -> Value:
            return fill(None, new_object({"status": "rejected", "reason": reason}))

        return native(fulfilled, "", 1), native(rejected, "", 1)


class FirstFulfilled(Combination):
    __slots__ = ()
    winning = ("fulfilled",)

    def handlers(self) -> tuple[JSFunction, JSFunction]:
        return self.capability.resolver, native(self.new_slot(), "", 1)

    def complete(self) -> Value:
        return self.capability.reject(self._failure())

    def close(self) -> None:
        self.remaining -= 1
        if not self.remaining:
            raise Throw(self._failure())

    def _failure(self) -> JSError:
        failure = JSError(ERROR_PROTOTYPES["AggregateError"], "All promises were rejected")
        failure.install("errors", JSArray(self.results))
        return failure


class Race(Combination):
    __slots__ = ()
    winning = ("fulfilled", "rejected")

    def handlers(self) -> tuple[JSFunction, JSFunction]:
        return self.capability.resolver, self.capability.rejecter

    def close(self) -> None:
        """A race of nothing stays pending."""


def combine(rule: type[Combination], constructor: Value, iterable: Value) -> Value:
    capability = new_capability(constructor)
    combination = rule(capability)
    if isinstance(capability.promise, Promise) and capability.promise.state == "pending":
        capability.promise.sources = combination.entrants
    try:
        _walk(combination, constructor, iterable)
    except Throw as thrown:
        capability.reject(thrown.value)
    return capability.promise


def _walk(combination: Combination, constructor: Value, iterable: Value) -> None:
    resolve = get(constructor, "resolve")
    if not isinstance(resolve, JSFunction):
        raise type_error("Promise resolve or reject function is not callable")
    with Iterating(iterable) as values:
        for value in values:
            entrant = guarded(resolve.call, constructor, value)
            on_value, on_error = combination.handlers()
            if constructor is PROMISE and isinstance(entrant, Promise) and entrant.is_plain:
                # Nothing could see the promise that `then` would make, and these handlers never throw.
                entrant.subscribe(partial(on_value.call, None), partial(on_error.call, None))
            else:
                invoke(entrant, "then", on_value, on_error)
            if isinstance(entrant, Promise):
                combination.watch(entrant)
    combination.close()

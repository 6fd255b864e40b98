"""Fibers: effects that run beside each other, in a tree where a child ends before its parent."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import copy_context
from functools import partial
from threading import get_ident
from typing import Any, Generic, Protocol, final

from effect._cause import Cause, Die, only_defects
from effect._effect import (
    FAIL,
    INSPECT,
    SUCCEED,
    SUSPEND,
    SYNC,
    WAIT,
    A,
    B,
    E,
    Effect,
    Exit,
    F,
    expect_effect,
    to_exit,
)
from effect._interpreter import Interpreter, Wait
from effect._scheduler import Scheduler


@final
class Fiber(Generic[A, E]):
    """A running effect, made by `fork`.

    A defect is never lost: unless `join`, `exit`, `interrupt`, `poll` or `observe` shows it to
    someone, it joins the parent's cause when the parent ends.
    """

    __slots__ = (
        "__weakref__",
        "_cause",
        "_children",
        "_done",
        "_interpreter",
        "_parent",
        "_scheduler",
        "_unseen",
        "_unseen_below",
        "_value",
        "_watchers",
    )

    def __init__(self, effect: Effect[A, E], scheduler: Scheduler, parent: Fiber[object, object] | None):
        self._scheduler = scheduler
        self._parent = parent
        # None once the fiber's own effect has ended. It is done when its children have too.
        self._interpreter: Interpreter | None = Interpreter(self, effect, scheduler, copy_context())
        self._done = False
        self._value: Any = None  # An `A` once the fiber has succeeded.
        self._cause: Cause[Any] | None = None
        self._unseen: _UnseenDefects | None = None
        # Dictionaries, as sets that keep their order.
        self._children: dict[Fiber[object, object], None] = {}
        self._unseen_below: dict[_UnseenDefects, None] = {}
        self._watchers: dict[Callable[[], None], None] = {}

    def __repr__(self) -> str:
        return f"<Fiber {to_exit(self._value, self._cause) if self._done else 'running'}>"

    @property
    def done(self) -> bool:
        """Whether the fiber and all its children have ended."""
        return self._done

    def join(self) -> Effect[A, E]:
        """Wait for the fiber, and end as it did."""
        return Effect(SUSPEND, self._join)

    def exit(self) -> Effect[Exit[A, E]]:
        """Wait for the fiber, and succeed with how it ended."""
        return self.join().exit()

    def interrupt(self) -> Effect[Exit[A, E]]:
        """Interrupt the fiber, wait for its clean-up, and succeed with how it ended."""
        request: Effect[None] = Effect(SYNC, self.request_interrupt)
        return request.then(self.exit())

    def request_interrupt(self) -> None:
        """Interrupt the fiber without waiting. This is a plain call, which any thread may make."""
        if get_ident() != self._scheduler.thread:
            self._scheduler.call_soon(self.request_interrupt)
        elif self._interpreter is not None:
            self._interpreter.interrupt()

    def poll(self) -> Exit[A, E] | None:
        """Give how the fiber ended, or None while it runs."""
        return self._show() if self._done else None

    def observe(self, callback: Callable[[Exit[A, E]], object]) -> None:
        """Call back with the exit when the fiber ends, or now if it has."""
        if self._done:
            callback(self._show())
            return

        def notify() -> None:
            try:
                callback(self._show())
            except Exception as exception:
                self._scheduler.report("a fiber's observer raised", Cause((Die(exception),)))

        self._watchers[notify] = None

    def _start(self, how: Callable[[Interpreter], None]) -> None:
        assert self._interpreter is not None
        how(self._interpreter)

    def _join(self) -> Effect[A, E]:
        if not self._done:
            return Effect(WAIT, self._watch)
        if self._cause is None:
            return Effect(SUCCEED, self._value)
        self._mark_seen()
        return Effect(FAIL, self._cause)

    def _watch(self, wait: Wait) -> None:
        # The joiner looks for itself, so that one interrupted at the last moment has seen nothing.
        def notify() -> None:
            wait.resume(Effect(SUSPEND, self._join))

        if self._done:  # The joiner's turn may have run out between its look and this wait.
            notify()
        else:
            self._watchers[notify] = None
            wait.cancel = lambda: self._watchers.pop(notify, None)

    def _show(self) -> Exit[A, E]:
        self._mark_seen()
        return to_exit(self._value, self._cause)

    def _mark_seen(self) -> None:
        if self._unseen is not None:
            self._unseen.take()
            if self._parent is not None:
                self._parent._unseen_below.pop(self._unseen, None)

    def _end(self, value: object, cause: Cause[object] | None) -> None:
        """Take the ending of the fiber's own effect."""
        self._interpreter = None
        self._value, self._cause = value, cause
        for child in self._children:
            child.request_interrupt()
        # The last child to end settles each ancestor that was only waiting for it.
        fiber: Fiber[object, object] | None = self
        while fiber is not None and fiber._interpreter is None and not fiber._children:
            fiber._settle()
            fiber = fiber._parent

    def _settle(self) -> None:
        if self._unseen_below:
            inherited = Cause(reason for unseen in self._unseen_below for reason in unseen.take().reasons)
            self._cause = inherited if self._cause is None else self._cause + inherited
            self._unseen_below.clear()
        if self._cause is not None and self._cause.defects:
            self._unseen = _UnseenDefects(only_defects(self._cause), self._scheduler)
        self._done = True
        if self._parent is not None:
            del self._parent._children[self]
            if self._unseen is not None:
                self._parent._unseen_below[self._unseen] = None
        watchers, self._watchers = self._watchers, {}
        for notify in watchers:
            notify()


class _UnseenDefects:
    """Defects that nobody has looked at. If that is still so when they are freed, they are reported."""

    __slots__ = ("_cause", "_scheduler", "_taken")

    def __init__(self, cause: Cause, scheduler: Scheduler) -> None:
        self._cause = cause
        self._scheduler = scheduler
        self._taken = False

    def take(self) -> Cause:
        self._taken = True
        return self._cause

    def __del__(self) -> None:
        if not self._taken:
            self._scheduler.report("a detached fiber died, and nobody looked at its exit", self._cause)


def fork(effect: Effect[B, F], *, detached: bool = False) -> Effect[Fiber[B, F]]:
    """Start `effect` in a child fiber, which has a copy of the context variables and may be interrupted.

    When the forking fiber ends, it interrupts its children and waits for them. A `detached`
    fiber has no parent: use one for work that may have to be abandoned.
    """
    expect_effect(effect)

    def start(interpreter: Interpreter) -> Effect[Fiber[B, F]]:
        return Effect(SUCCEED, _spawn(interpreter.scheduler, None if detached else interpreter.fiber, effect))

    return Effect(INSPECT, start)


class Spawn(Protocol):
    """A plain function that starts an effect in a detached fiber."""

    def __call__(self, effect: Effect[B, F], /) -> Fiber[B, F]: ...


def spawner() -> Effect[Spawn]:
    """Give `fork(..., detached=True)` as a plain function, for use on this loop's thread.

    No interruption can land between a plain call and the code that keeps track of its fiber.
    """
    return Effect(INSPECT, lambda interpreter: Effect(SUCCEED, partial(_spawn, interpreter.scheduler, None)))


def _spawn(scheduler: Scheduler, parent: Fiber[object, object] | None, effect: Effect[B, F]) -> Fiber[B, F]:
    child = Fiber(effect, scheduler, parent)
    if parent is not None:
        parent._children[child] = None
    child._start(scheduler.schedule)
    return child

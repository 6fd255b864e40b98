"""Resources that are released exactly once, however their use ends."""

from __future__ import annotations

from collections.abc import Callable
from typing import final

from effect._cause import only_defects
from effect._constructors import mask, suspend
from effect._effect import NOTHING, B, C, Effect, Exit, F, G, H, expect_effect, fail_cause
from effect._fiber import Fiber, fork


def acquire_release(
    acquire: Effect[B, F],
    use: Callable[[B], Effect[C, G]],
    release: Callable[[B, Exit[C, G]], Effect[object, H]],
) -> Effect[C, F | G | H]:
    """Acquire a resource, use it, and release it. Only the use can be interrupted."""
    expect_effect(acquire)
    return mask(
        lambda restore: acquire.bind(
            lambda resource: restore(suspend(lambda: use(resource))).on_exit(
                lambda exit: release(resource, exit)
            )
        )
    )


@final
class Scope:
    """Collects clean-up for `scoped`, which runs it in reverse order.

    Clean-up has no typed error, because it runs far from the code that could handle one: use
    `or_die`. What is added after the scope has closed is run at once.
    """

    __slots__ = ("_clean_up",)

    def __init__(self) -> None:
        self._clean_up: Effect[object] | None = NOTHING  # None once closed.

    def add_finalizer(self, finalizer: Effect[object]) -> Effect[None]:
        """Run `finalizer` when the scope closes."""
        expect_effect(finalizer)

        def add() -> Effect[None]:
            if self._clean_up is None:
                return NOTHING.ensuring(finalizer)
            self._clean_up = finalizer.ensuring(self._clean_up)
            return NOTHING

        return suspend(add)

    def acquire(self, acquire: Effect[B, F], release: Callable[[B], Effect[object]]) -> Effect[B, F]:
        """Acquire a resource uninterruptibly, and release it when the scope closes."""
        tracked = acquire.tap(lambda resource: self.add_finalizer(suspend(lambda: release(resource))))
        return tracked.uninterruptible()

    def fork(self, effect: Effect[B, F]) -> Effect[Fiber[B, F]]:
        """Start a fiber that is stopped when the scope closes, before what was acquired earlier."""
        return self.acquire(fork(effect), _stop)

    def _close(self) -> Effect[object]:
        clean_up, self._clean_up = self._clean_up, None
        return clean_up or NOTHING


def scoped(body: Callable[[Scope], Effect[B, F]]) -> Effect[B, F]:
    """Run `body(scope)`, and then everything that it left with the scope, last first."""

    def begin() -> Effect[B, F]:
        scope = Scope()
        return suspend(lambda: body(scope)).ensuring(suspend(scope._close))

    return suspend(begin)


def _stop(fiber: Fiber[B, F]) -> Effect[object]:
    if fiber.done:  # Its defects were either seen, or are on their way to its parent.
        return NOTHING
    fiber.request_interrupt()
    return fiber.join().catch_cause(
        lambda cause: fail_cause(only_defects(cause)) if cause.defects else NOTHING
    )

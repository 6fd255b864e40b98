"""Python's context managers as resources."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, AbstractContextManager, ExitStack
from typing import Generic, Never

from returns.result import Failure

from effect._bridge import from_async, without_cancellation
from effect._cause import INTERRUPTED, Cause, Die, Interrupt
from effect._concurrency import race
from effect._constructors import interrupt, suspend, sync
from effect._containers import from_exit, to_result
from effect._deferred import Deferred
from effect._effect import NOTHING, B, C, Effect, Exit, F, expect_function, fail_cause
from effect._fiber import Fiber, fork
from effect._resources import acquire_release
from effect._run import run


def using(manager: Callable[[], AbstractContextManager[B]], use: Callable[[B], Effect[C, F]]) -> Effect[C, F]:
    """Run `use` inside `with manager()`.

    The manager is shown a cause as an exception, so a transaction rolls back. It cannot suppress one.
    """
    expect_function(manager, "using")

    def enter() -> tuple[ExitStack, B]:
        stack = ExitStack()
        return stack, stack.enter_context(manager())

    def leave(entered: tuple[ExitStack, B], exit: Exit[C, F]) -> Effect[None]:
        stack, shown = entered[0], _as_exception(exit)
        try:
            if shown is None:
                stack.close()
            else:
                stack.__exit__(type(shown), shown, shown.__traceback__)
        except BaseException as exception:
            if _apart_from(shown, exception) is not None:
                raise
        return NOTHING

    return acquire_release(sync(enter), lambda entered: use(entered[1]), leave)


def using_async(
    manager: Callable[[], AbstractAsyncContextManager[B]], use: Callable[[B], Effect[C, F]]
) -> Effect[C, F]:
    """Run `use` inside `async with manager()`. Entering can be interrupted, and leaving cannot.

    Both happen in one task, as task groups and cancel scopes require. A manager that cancels
    that task interrupts `use`.
    """
    expect_function(manager, "using_async")

    def begin() -> Effect[C, F]:
        block = _AsyncBlock(manager, use)
        work = from_async(block.run).bind(lambda ending: ending)
        return acquire_release(fork(work), Fiber.join, lambda fiber, _: sync(block.stop).then(fiber.join()))

    return suspend(begin)


class _AsyncBlock(Generic[B, C, F]):
    """One `async with` statement whose body is an effect."""

    def __init__(
        self, manager: Callable[[], AbstractAsyncContextManager[B]], use: Callable[[B], Effect[C, F]]
    ) -> None:
        self._manager = manager
        self._use = use
        self._entering: asyncio.Task[object] | None = None
        self._stopped = Deferred[Never]()
        self._exit: Exit[C, F] | None = None

    def stop(self) -> None:
        self._stopped.fail_cause(INTERRUPTED)
        if self._entering is not None:
            self._entering.cancel()

    async def run(self) -> Effect[C, F]:
        if self._stopped.done:
            return interrupt()
        shown = None
        self._entering = asyncio.current_task()
        try:
            async with self._manager() as resource:
                self._entering = None
                body = race(suspend(lambda: self._use(resource)), self._stopped.wait())
                shown = _as_exception(await run(body.on_exit(self._record)))
                if shown is not None:
                    raise shown
        except (Exception, asyncio.CancelledError, BaseExceptionGroup) as exception:
            if (own := _apart_from(shown, exception)) is not None:
                return fail_cause(self._cause_with(own))
        finally:
            self._entering = None
        return interrupt() if self._exit is None else from_exit(self._exit)

    def _record(self, exit: Exit[C, F]) -> Effect[None]:
        self._exit = exit
        return NOTHING

    def _cause_with(self, own: BaseException) -> Cause[F]:
        """Join the body's cause and the manager's own exception."""
        result = None if self._exit is None else to_result(self._exit)
        reasons = result.failure().reasons if isinstance(result, Failure) else ()
        if self._stopped.done:
            return Cause(reasons) + without_cancellation(Cause((Die(own),))) + INTERRUPTED
        # Any interruption of the body was the manager's doing, and its exception says why.
        return Cause((*(reason for reason in reasons if not isinstance(reason, Interrupt)), Die(own)))


def _as_exception(exit: Exit[object, object]) -> BaseException | None:
    result = to_result(exit)
    if not isinstance(result, Failure):
        return None
    cause = result.failure()
    return asyncio.CancelledError() if cause == INTERRUPTED else cause.to_exception()


def _apart_from(shown: BaseException | None, raised: BaseException) -> BaseException | None:
    """What a manager raised besides the exception that it was shown, which a task group wraps."""
    if raised is shown:
        return None
    if isinstance(raised, BaseExceptionGroup):
        return raised.split(lambda member: member is shown)[1]
    return raised

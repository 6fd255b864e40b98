"""Conversions between effects and the containers of `returns`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from returns.io import IOResult
from returns.result import Result, Success

from effect._bridge import from_async
from effect._cause import Cause
from effect._constructors import suspend
from effect._effect import B, Effect, Exit, F, fail, fail_cause, succeed

if TYPE_CHECKING:
    from returns.future import FutureResult
    from returns.maybe import Maybe


def from_result(container: Result[B, F] | IOResult[B, F] | FutureResult[B, F]) -> Effect[B, F]:
    """End as a container did: its failure becomes a typed error."""
    if isinstance(container, IOResult):
        container = to_result(container)
    if isinstance(container, Result):
        return succeed(container.unwrap()) if isinstance(container, Success) else fail(container.failure())

    from returns.future import FutureResult  # Slow to import, and already imported by whoever has one.

    if not isinstance(container, FutureResult):
        raise TypeError(f"expected a Result, an IOResult or a FutureResult, not {type(container).__name__}")
    return from_async(container.awaitable).bind(from_result)


def from_maybe(maybe: Maybe[B], error: Callable[[], F]) -> Effect[B, F]:
    """Succeed with the value of a `Some`, or fail with `error()`."""
    missing: Effect[B, F] = suspend(lambda: fail(error()))
    return maybe.map(succeed).value_or(missing)


def from_exit(exit: Exit[B, F]) -> Effect[B, F]:
    """End exactly as another effect did. This undoes `Effect.exit`."""
    result: Result[B, Cause[F]] = to_result(exit)
    return succeed(result.unwrap()) if isinstance(result, Success) else fail_cause(result.failure())


def to_result(exit: IOResult[B, F]) -> Result[B, F]:
    """Take the `IO` off an exit, to match it against `Success(value)` and `Failure(cause)`.

    >>> from effect import run_sync
    >>> to_result(run_sync(succeed(1)))
    <Success: 1>
    """
    return exit._inner_value  # The public way builds an `IO` only to open it, at ten times the cost.

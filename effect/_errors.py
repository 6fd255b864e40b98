"""Getting errors into an effect's type, and out of it again."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

from effect._bridge import blocking, from_async
from effect._cause import Cause, Fail
from effect._constructors import suspend
from effect._effect import B, C, Effect, F, G, expect_function, fail, fail_cause, succeed

Tag = TypeVar("Tag")
X = TypeVar("X", bound=Exception)


class _CatchTag(Generic[Tag]):
    def __init__(self, tag: type[Tag]) -> None:
        self._tag = tag

    def __call__(
        self, effect: Effect[B, Tag | F], handler: Callable[[Tag], Effect[C, G]]
    ) -> Effect[B | C, F | G]:
        def recover(cause: Cause[Tag | F]) -> Effect[C, F | G]:
            failures = cause.failures
            if failures and isinstance(failures[0], self._tag):
                return handler(failures[0])
            return fail_cause(cause)  # type: ignore[arg-type]  # Only the first error decides, as in Effect.

        return effect.catch_cause(recover)


def catch_tag(tag: type[Tag]) -> _CatchTag[Tag]:
    """Recover from one class of typed error: `catch_tag(NotFound)(effect, handler)`.

    It is curried because only then can mypy take that class out of the error type.
    """
    if not isinstance(tag, type):
        raise TypeError(
            f"catch_tag() takes a class, not {type(tag).__name__}: catch_tag(Class)(effect, handler)"
        )
    return _CatchTag(tag)


def unsandbox(effect: Effect[B, Cause[F]]) -> Effect[B, F]:
    """Turn a typed error that is a cause back into that cause. This undoes `Effect.sandbox`."""

    def flatten(cause: Cause[Cause[F]]) -> Effect[B, F]:
        return fail_cause(
            Cause(
                inner
                for reason in cause.reasons
                for inner in (reason.error.reasons if isinstance(reason, Fail) else (reason,))
            )
        )

    return effect.catch_cause(flatten)


def attempt(function: Callable[[], B], catching: type[X] | tuple[type[X], ...]) -> Effect[B, X]:
    """Like `sync`, but the chosen exceptions are typed errors.

    >>> from effect import run_sync
    >>> run_sync(attempt(lambda: int("ten"), ValueError).catch(lambda error: succeed(0)))
    <IOResult: <Success: 0>>
    """
    return suspend(_guard(function, catching))


def attempt_blocking(function: Callable[[], B], catching: type[X] | tuple[type[X], ...]) -> Effect[B, X]:
    """Like `blocking`, but the chosen exceptions are typed errors."""
    return blocking(_guard(function, catching)).bind(lambda ending: ending)


def attempt_async(
    function: Callable[[], Awaitable[B]], catching: type[X] | tuple[type[X], ...]
) -> Effect[B, X]:
    """Like `from_async`, but the chosen exceptions are typed errors."""
    _expect_exception_classes(catching)
    expect_function(function, "attempt_async")

    async def guarded() -> Effect[B, X]:
        try:
            return succeed(await function())
        except catching as error:
            return fail(error)

    return from_async(guarded).bind(lambda ending: ending)


def _guard(function: Callable[[], B], catching: type[X] | tuple[type[X], ...]) -> Callable[[], Effect[B, X]]:
    _expect_exception_classes(catching)
    expect_function(function, "attempt")

    def guarded() -> Effect[B, X]:
        try:
            return succeed(function())
        except catching as error:
            return fail(error)

    return guarded


def _expect_exception_classes(catching: object) -> None:
    for candidate in catching if isinstance(catching, tuple) else (catching,):
        if not (isinstance(candidate, type) and issubclass(candidate, Exception)):
            raise TypeError(f"only subclasses of Exception can be typed errors, not {candidate!r}")

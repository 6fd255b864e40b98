"""Running a handler to its end, whatever kind of function it is and whatever it returns."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from functools import cached_property
from typing import Any, Final, Never

from returns.io import IO, IOResult
from returns.primitives.container import BaseContainer
from returns.result import Result
from returns.unsafe import unsafe_perform_io

from codemode.vm.protocol import Json
from effect import Cause, Effect, blocking, fail, fail_cause, from_async, from_result, succeed, suspend

_PLAIN: Final = frozenset({type(None), bool, int, float, str, list, dict})
_DEFERRED: Final = re.compile(
    r"""(<class )?['"]?([\w.]+\.)?(Effect|Awaitable|Coroutine|Future|FutureResult)\b"""
)


class Runner:
    """Knows where a host's function must run: in a task, in the call's own fiber, or on a thread."""

    def __init__(self, function: Callable[..., object]) -> None:
        self._function = function
        self._is_async = inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(
            type(function).__call__
        )
        self._is_gen = hasattr(function, "__wrapped__") and inspect.isgeneratorfunction(
            inspect.unwrap(function)
        )

    @cached_property
    def is_deferred(self) -> bool:
        """Whether it says that it only describes its work, and returns that to be run."""
        return bool(_DEFERRED.match(str(getattr(self._function, "__annotations__", {}).get("return"))))

    def run(
        self, call: Callable[[], object], copy: Callable[[object], Effect[Json, object]]
    ) -> Effect[Json, object]:
        """`copy` gets the value the moment it exists, before another call can change it."""

        def finish(returned: object) -> Effect[Json, object]:
            if type(returned) in _PLAIN:
                return copy(returned)
            if isinstance(returned, Effect):
                return returned.bind(finish)
            if inspect.isawaitable(returned):
                return wait(lambda: returned)
            if isinstance(returned, BaseContainer):
                return _open(returned).bind(finish)
            return copy(returned)

        def wait(start: Callable[[], Any]) -> Effect[Json, object]:
            async def awaited() -> Effect[Json, object]:
                return finish(await start())

            return from_async(awaited).bind(_itself)

        if self._is_async:
            return wait(call)
        if self._is_gen:
            return suspend(lambda: finish(call()))
        return blocking(lambda: finish(call())).bind(_itself)


def _itself(effect: Effect[Json, object]) -> Effect[Json, object]:
    return effect


def _open(container: BaseContainer) -> Effect[object, object]:
    from returns.maybe import Maybe

    if isinstance(container, (Result, IOResult)):
        return from_result(container).catch(_failed)
    if isinstance(container, IO):
        return succeed(unsafe_perform_io(container))
    if isinstance(container, Maybe):
        return succeed(container.value_or(None))
    raise TypeError(f"a tool cannot return a {type(container).__name__}: give it its dependencies first")


def _failed(error: object) -> Effect[Never, object]:
    """The result of `await run(effect)` holds a whole cause, and a defect in it must stay a defect."""
    return fail_cause(error) if isinstance(error, Cause) else fail(error)

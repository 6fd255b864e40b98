"""The road of a call: one callable type, and each concern a layer that wraps it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial, reduce
from typing import NamedTuple, Never, TypeAlias

from returns.result import Failure, safe

from codemode.calls.handlers import Untrusted
from codemode.calls.invocation import Call, Invocation
from codemode.calls.verdict import Concealed, tunneled
from codemode.data import Json
from codemode.tools import ToolError, message_of
from effect import (
    Cause,
    Die,
    Effect,
    Fail,
    Reason,
    die,
    fail_cause,
    succeed,
)

Dispatch: TypeAlias = Callable[[Call, Invocation], Effect[Json, ToolError]]
Layer: TypeAlias = Callable[[Dispatch], Dispatch]


def compose(layers: Iterable[Layer], innermost: Dispatch) -> Dispatch:
    """The first layer is the outermost."""
    return reduce(lambda inner, layer: layer(inner), reversed([*layers]), innermost)


class Contract(NamedTuple):
    """Which of untrusted code's failures a model may read."""

    raises: tuple[type[Exception], ...] = ()
    """Beside each tool's own."""
    shows_failures: bool = False
    """Whether every typed failure is readable, or only a `ToolError` and the classes that `raises` names."""

    def __call__(self, invoke: Callable[[Call, Invocation], Untrusted]) -> Dispatch:
        """Below this the error type is `object`, and above it `ToolError`. Defects and interrupts pass."""

        def dispatch(call: Call, invocation: Invocation) -> Effect[Json, ToolError]:
            declare = partial(self._fail, call, invocation)
            return invoke(call, invocation).fold_cause(declare, partial(_if_checked, call, invocation))

        return dispatch

    def _fail(self, call: Call, invocation: Invocation, cause: Cause[object]) -> Effect[Never, ToolError]:
        return fail_cause(self._declare(cause, call, invocation))

    def _declare(self, cause: Cause[object], call: Call, invocation: Invocation) -> Cause[ToolError]:
        named, tunnels = call.tool.raises + self.raises, invocation.scope.tunnels

        def is_expected(error: object) -> bool:
            return isinstance(error, ToolError) or (
                isinstance(error, named) and not tunneled([error], tunnels)
            )

        def declare(reason: Reason[object]) -> list[Reason[ToolError]]:
            match reason:
                case Fail(error) if is_expected(error):
                    return [Fail(as_tool_error(error))]
                case Fail(error) if self.shows_failures:  # A decline is no less one for being typed.
                    return [Die(error) if tunneled([error], tunnels) else Fail(as_tool_error(error))]
                case Fail(error):
                    return [Fail(Concealed(error))]
                case Die(was_raised=True) if all(map(is_expected, raised := Cause([reason]).defects)):
                    return [Fail(as_tool_error(each)) for each in raised]
                case _:
                    return [reason]

        attempt = safe(Cause)(each for reason in cause.reasons for each in declare(reason))
        if isinstance(attempt, Failure):  # An error's own `__str__` raised. Its cause must not be lost.
            return Cause(map(Die, [*cause.failures, *cause.defects, attempt.failure()]))
        declared: Cause[ToolError] = attempt.unwrap()
        for defect in tunneled(declared.defects, tunnels):
            invocation.record(defect)  # Now, so that no layer on the way out can swallow it.
        return declared


def _if_checked(call: Call, invocation: Invocation, output: Json) -> Effect[Json]:
    if not (unchecked := (call.attempt or invocation).unchecked):
        return succeed(output)
    bug = RuntimeError(
        f"Tool {invocation.name} never awaited require({unchecked[0]!r}), so it was not checked"
    )
    invocation.record(bug)  # No layer may turn it into a success.
    return die(bug)


def as_tool_error(error: object) -> ToolError:
    """Make any typed failure one that a model may read. The message is kept, and so is the original."""
    if isinstance(error, ToolError):
        return error
    mapped = ToolError(message_of(error))
    mapped.__cause__ = error if isinstance(error, BaseException) else None
    return mapped

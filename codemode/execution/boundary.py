"""The classifiers at two boundaries: from a tool to the program, and from a run to its host."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, Final, NamedTuple, TypeAlias

from returns.result import Failure, safe

from codemode.diagnostics import Diagnostic
from codemode.tools import Invocation, ToolError, message_of
from codemode.tools.errors import Refused
from codemode.tools.schemas import well_formed
from effect import Cause, Die, Fail

SANITIZED: Final = "Tool execution failed"

Classifier: TypeAlias = Callable[[Any], bool]
"""A defect may be any value, and a host's classifier need only be annotated for those that it expects."""


class Tunnel(NamedTuple):
    """Nobody may recover: the run stops, and its host gets the defect."""

    defect: object


class Aborted(NamedTuple):
    cause: Cause[object]


class Visible(NamedTuple):
    diagnostic: Diagnostic


class Hidden(NamedTuple):
    """The model learns only that something failed. The host gets the cause."""

    cause: Cause[object]


def tunneled(defects: Iterable[object], tunnels: Classifier | None) -> Tunnel | None:
    """A classifier that raises cannot say that a defect is harmless, so what it raised tunnels."""
    if tunnels is None:
        return None
    for defect in defects:
        verdict = safe(lambda each: bool(tunnels(each)))(defect)
        if isinstance(verdict, Failure):
            return Tunnel(verdict.failure())
        if verdict.unwrap():
            return Tunnel(defect)
    return None


def classify(cause: Cause[object], tunnels: Classifier | None) -> Tunnel | Aborted | Visible | Hidden:
    """Decide what a program may learn of a failed call."""
    if (tunnel := tunneled(cause.defects, tunnels)) is not None:
        return tunnel
    if cause.is_interrupted:
        return Aborted(cause)
    match cause.reasons:
        case (Fail(Refused() as refused),):
            return Visible(refused.diagnostic)
        case (Fail(ToolError() as error),):
            return Visible(Diagnostic("ToolFailure", well_formed(message_of(error))))
        case _:
            return Hidden(cause)


def classify_run(cause: Cause[object]) -> Tunnel | Aborted:
    """Decide what a host's `run` raises. Whatever could become an outcome has become one already."""
    return Tunnel(cause.defects[0]) if cause.defects else Aborted(cause)


def declare(
    cause: Cause[object],
    call: Invocation,
    raises: tuple[type[Exception], ...],
    map_failure: Callable[[object], object] | None,
) -> Cause[object]:
    """Turn what a handler was expected to raise into a typed failure. No defect in `cause` tunnels."""
    expected = (ToolError, *call.tool.raises, *raises)
    match cause.reasons:
        # An error with no traceback was not raised: the tool chose to die with it.
        case (Die(Exception(__traceback__=traceback) as raised),) if traceback is not None:
            if isinstance(raised, expected) or any(raised is each for each in call.refusals):
                cause = Cause((Fail(raised),))

    def typed(error: object) -> object:
        if isinstance(error, ToolError):
            return error
        mapped = error if map_failure is None else map_failure(error)
        if isinstance(mapped, ToolError) or not isinstance(error, expected):
            return mapped
        declared = ToolError(message_of(error))
        declared.__cause__ = error
        return declared

    return cause.map(typed)

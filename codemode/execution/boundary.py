"""The classifiers at two boundaries: from a tool to the program, and from a run to its host."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Final, NamedTuple, TypeAlias

from returns.result import Failure, safe

from codemode.diagnostics import Diagnostic
from codemode.execution.runtime import Classifier, Runtime
from codemode.tools import Invocation, ToolError, message_of
from codemode.tools.errors import Refused
from codemode.tools.schemas import well_formed
from effect import Cause, Die, Fail

SANITIZED: Final = "Tool execution failed"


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


Verdict: TypeAlias = Tunnel | Aborted | Visible | Hidden


def tunneled(defects: Iterable[object], tunnels: Classifier | None) -> Tunnel | None:
    """A classifier that raises cannot say that a defect is harmless, so what it raised tunnels."""
    if tunnels is None:
        return None
    for defect in defects:
        verdict = _ask(tunnels, defect)
        if isinstance(verdict, Failure):
            return Tunnel(verdict.failure())
        if verdict.unwrap():
            return Tunnel(defect)
    return None


@safe
def _ask(tunnels: Classifier, defect: object) -> bool:
    return bool(tunnels(defect))


def classify(cause: Cause[object], tunnels: Classifier | None) -> Verdict:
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
    defects = Cause(map(Die, cause.defects))
    return Tunnel(defects.to_exception()) if defects.reasons else Aborted(cause)


def declare(cause: Cause[object], call: Invocation, runtime: Runtime) -> Cause[object]:
    """Make a `ToolError` of each failure, raised or typed, that the host has said a model may read."""
    declared = call.tool.raises + runtime.raises

    def is_expected(raised: Exception) -> bool:
        if isinstance(raised, ToolError) or any(raised is each for each in call.refusals):
            return True
        return isinstance(raised, declared) and tunneled(cause.defects, runtime.tunnels) is None

    def reveal(error: object) -> object:
        if runtime.map_failure is not None and not isinstance(error, ToolError):
            error = runtime.map_failure(error)
        if isinstance(error, ToolError) or not isinstance(error, declared):
            return error
        revealed = ToolError(message_of(error))
        revealed.__cause__ = error
        return revealed

    match cause.reasons:
        # An error with no traceback was not raised: the tool chose to die with it.
        case (Die(Exception() as raised),) if raised.__traceback__ is not None and is_expected(raised):
            return Cause((Fail(reveal(raised)),))
        case _:
            return cause.map(reveal)


def judge(cause: Cause[object], call: Invocation, runtime: Runtime) -> tuple[Cause[object], Verdict]:
    """`declare` and `classify`. They run the host's code, and a bug there is one more defect."""
    judged = _judge(cause, call, runtime)
    if isinstance(judged, Failure):
        worse = cause + Cause((Die(judged.failure()),))
        return worse, classify(worse, runtime.tunnels)
    return judged.unwrap()


@safe
def _judge(cause: Cause[object], call: Invocation, runtime: Runtime) -> tuple[Cause[object], Verdict]:
    declared = declare(cause, call, runtime)
    return declared, classify(declared, runtime.tunnels)

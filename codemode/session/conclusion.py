"""Decides how a turn ends when one of its steps is cut short."""

from typing import TypeAlias

import attrs

from codemode.session import events as e
from codemode.session.model import ModelError
from codemode.session.settlement import Settlement
from codemode.session.store import StoreError
from effect import Cause, Die, Fail

Fault: TypeAlias = tuple[Fail[StoreError] | Die, ...]


@attrs.frozen
class Conclusion:
    """`error` fails whatever is unsettled. The host is told of `fault`: it is raised if the turn failed."""

    ending: e.Ending
    error: e.Error
    fault: Fault = ()


DECLINED = Conclusion(e.ExecutionInterrupted("declined"), e.Error("aborted", "The user declined a call."))
CANCELLED = Conclusion(e.ExecutionInterrupted("cancelled"), e.Error("aborted", "The turn was cancelled."))
CRASHED = Conclusion(
    e.ExecutionInterrupted("cancelled"),
    e.Error(
        "aborted", "The host stopped before this finished. It may have had an effect, and was not run again."
    ),
)


def conclude(cause: Cause[ModelError | StoreError], settlement: Settlement) -> Conclusion:
    """`cause` is what befell the step itself, and is empty if only its calls stopped it."""
    refusals = [Fail(error) for error in cause.failures if isinstance(error, StoreError)]
    fault: Fault = (
        *refusals[
            :1
        ],  # A store that refuses one event also refuses the endings of the calls that this aborts.
        *(reason for reason in cause.reasons if isinstance(reason, Die)),
        *settlement.stray,
    )
    if settlement.verdict == "declined":
        return attrs.evolve(DECLINED, fault=fault)
    if fault:
        return attrs.evolve(failed(e.Error("unknown", "The host failed unexpectedly.")), fault=fault)
    for error in cause.failures:
        if isinstance(error, ModelError):
            return failed(e.Error("provider", error.message))
    return CANCELLED


def failed(error: e.Error) -> Conclusion:
    return Conclusion(e.ExecutionFailed(error), error)

"""Everything that a host decides about a run or a call."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import attrs
from attrs.validators import instance_of

from codemode.execution.events import CallEvent
from codemode.execution.limits import Limits, describe_limits
from codemode.tools import Catalog, Invocation
from codemode.tools.catalog import DEFAULT_MAX_TOKENS
from effect import Effect

Classifier: TypeAlias = Callable[[Any], bool]
"""A defect may be any value, and a host's classifier need only be annotated for those that it expects."""


@attrs.frozen
class Runtime:
    """Cheap to make, so that a host can have one for each request.

    `guard` runs between a call's validation and its handler. `require` stands behind `ToolContext.require`.
    `raises` adds to every tool's own. `map_failure` is given each typed failure that is not a `ToolError`,
    and makes it visible by returning one. Once `halted` is true, no handler begins.
    """

    catalog: Catalog
    limits: Limits = attrs.field(default=Limits(), validator=instance_of(Limits))
    tunnels: Classifier | None = None
    on_call: Callable[[CallEvent], object] | None = None
    guard: Callable[[Invocation], Effect[None, object]] | None = None
    require: Callable[[Invocation, str, Sequence[str]], Effect[None, object]] | None = None
    raises: tuple[type[Exception], ...] = ()
    map_failure: Callable[[object], object] | None = None
    session: str | None = None
    halted: Callable[[], bool] | None = None

    def instructions(self, max_tokens: int = DEFAULT_MAX_TOKENS) -> str:
        return self.catalog.instructions(max_tokens, describe_limits(self.limits))


def check_callback(name: str, callback: object) -> None:
    """An `async` one would never run, and as a classifier its coroutine would count as a yes."""
    if callback is not None and (not callable(callback) or inspect.iscoroutinefunction(callback)):
        raise TypeError(f"{name} must be a plain function, not {callback!r}")

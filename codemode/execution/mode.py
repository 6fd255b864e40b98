"""`CodeMode`, and the edge at which a run's exit becomes a value or an exception."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterable
from typing import TypeVar, assert_never

import attrs
from returns.result import Failure

from codemode.execution.boundary import Aborted, Tunnel, classify_run
from codemode.execution.events import CallEvent
from codemode.execution.limits import Limits
from codemode.execution.outcome import Outcome
from codemode.execution.run import execute
from codemode.execution.runtime import Classifier, Runtime, check_callback
from codemode.tools import Registry, Tool, ToolSource
from codemode.tools.catalog import DEFAULT_MAX_TOKENS
from effect import Cause, Die, Effect, Exit, run, run_sync, suspend, to_result

A = TypeVar("A")


class CodeMode:
    """Runs programs against a list of tools. Runs share nothing, so one instance serves many threads.

    A tool's defect for which `tunnel_defect` is true stops the run at once, and is raised to the host.
    Every other defect is hidden from the program. `on_call` is told of each call's start, progress and end.
    """

    def __init__(
        self,
        tools: Iterable[Tool | ToolSource] = (),
        *,
        limits: Limits | None = None,
        tunnel_defect: Classifier | None = None,
        on_call: Callable[[CallEvent], object] | None = None,
    ) -> None:
        check_callback("tunnel_defect", tunnel_defect)
        check_callback("on_call", on_call)
        self._registry = Registry(tools)
        self._runtime = Runtime(
            self._registry.catalog(), Limits() if limits is None else limits, tunnel_defect, on_call
        )

    def instructions(self, max_tokens: int = DEFAULT_MAX_TOKENS) -> str:
        """What tells a model the language and the tools. It is the same each time, for prompt caches."""
        return self._current().instructions(max_tokens)

    def declarations(self) -> str:
        """A TypeScript declaration file for `tools` and `search`."""
        return self._registry.catalog().declarations()

    def execute(self, source: str, *, context: object = None) -> Effect[Outcome]:
        """The run, as an effect. `context` is for the tools, and never reaches the program."""
        return suspend(lambda: execute(source, self._current(), context=context))

    async def run(self, source: str, *, context: object = None) -> Outcome:
        """Whatever the program does, this raises only a tunneled defect or a cancellation."""
        return await run_to_end(self.execute(source, context=context))

    def run_sync(self, source: str, *, context: object = None) -> Outcome:
        """`run`, for code that has no event loop."""
        return _unwrap(run_sync(self.execute(source, context=context)))

    def _current(self) -> Runtime:
        catalog, runtime = self._registry.catalog(), self._runtime
        return runtime if runtime.catalog is catalog else attrs.evolve(runtime, catalog=catalog)


async def run_to_end(effect: Effect[A]) -> A:
    """Give the value, or raise the defect. An interruption from within is a `CancelledError`."""
    return _unwrap(await run(effect))


def run_to_end_sync(effect: Effect[A]) -> A:
    """`run_to_end`, for code that has no event loop."""
    return _unwrap(run_sync(effect))


def _unwrap(exit: Exit[A]) -> A:
    result = to_result(exit)
    if not isinstance(result, Failure):
        return result.unwrap()
    match verdict := classify_run(result.failure()):
        case Tunnel(defect):
            raise Cause((Die(defect),)).to_exception()
        case Aborted():
            raise asyncio.CancelledError("a tool ended its call with an interruption")
        case _:
            assert_never(verdict)

"""`CodeMode`, and the edge at which a run's exit becomes a value or an exception."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable, Iterable
from typing import TypeVar

from returns.result import Failure

from codemode.calls import AbortScope, Account, CallScope
from codemode.calls.events import CallEvent
from codemode.calls.invocation import enclosing
from codemode.calls.verdict import LOG, Classifier
from codemode.diagnostics import Diagnostic
from codemode.engine import preload
from codemode.execution.arguments import check_callback, check_program, checked_limits
from codemode.execution.check import check
from codemode.execution.ids import new_run_id
from codemode.execution.journal import Journal
from codemode.execution.limits import Limits, describe_limits
from codemode.execution.memory import Memory
from codemode.execution.outcome import Outcome
from codemode.execution.road import Runtime
from codemode.execution.run import execute
from codemode.tools import Listing, Registry, Tool, ToolSource
from effect import Cause, Die, Effect, Exit, run, run_sync, suspend, to_result
from effect.observers import notify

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
        listing: Listing | None = None,
    ) -> None:
        check_callback("tunnel_defect", tunnel_defect)
        check_callback("on_call", on_call)
        preload()
        self._registry = Registry(tools, listing)
        self._limits = checked_limits(limits)
        self._tunnels = tunnel_defect
        self._observe = None if on_call is None else lambda event: notify(LOG, on_call, event)

    def instructions(self, max_tokens: int | None = None, *, has_state: bool = False) -> str:
        """What tells a model the language and the tools. It is the same each time, for prompt caches.

        Pass `has_state` if its programs are run with a `Memory`.
        """
        return self._registry.catalog().instructions(
            max_tokens, describe_limits(self._limits), has_state=has_state
        )

    def declarations(self) -> str:
        """A TypeScript declaration file for `tools` and `search`."""
        return self._registry.catalog().declarations()

    def check(self, source: str, *, has_state: bool = False) -> tuple[Diagnostic, ...]:
        """The mistakes that a program's text shows, the doubtful ones too. Nothing runs."""
        check_program(source, None)
        return check(
            source,
            self._registry.catalog(),
            max_source_bytes=self._limits.max_source_bytes,
            has_state=has_state,
        )

    def execute(
        self, source: str, *, context: object = None, memory: Memory | None = None
    ) -> Effect[Outcome]:
        """The run, as an effect. `context` is for the tools, and never reaches the program."""

        def begin() -> Effect[Outcome]:
            check_program(source, memory)
            catalog, outer = self._registry.catalog(), enclosing(None)
            abort = AbortScope(object(), outer.abort if outer else None)
            scope = CallScope(abort, None, context, self._tunnels, self._observe)
            runtime = Runtime(catalog, self._limits, scope, Journal(is_kept=False), Account())
            id, seed = new_run_id(), int.from_bytes(os.urandom(16))
            return execute(source, runtime, id=id, seed=seed, tool_paths=catalog.paths, memory=memory)

        return suspend(begin)

    async def run(self, source: str, *, context: object = None, memory: Memory | None = None) -> Outcome:
        """Whatever the program does, this raises only a tunneled defect or a cancellation."""
        return await run_to_end(self.execute(source, context=context, memory=memory))

    def run_sync(self, source: str, *, context: object = None, memory: Memory | None = None) -> Outcome:
        """`run`, for code that has no event loop."""
        return run_to_end_sync(self.execute(source, context=context, memory=memory))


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
    if defects := result.failure().defects:
        raise Cause(map(Die, defects)).to_exception()
    raise asyncio.CancelledError("a tool ended its call with an interruption")

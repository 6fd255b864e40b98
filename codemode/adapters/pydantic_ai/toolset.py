"""`CodeModeToolset`: offers `execute` in place of the tools of the toolset that it wraps."""

import asyncio
import copy
import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, ClassVar, Final, Self, TypeAlias, Unpack

from pydantic_ai import (
    AbstractToolset,
    RunContext,
    ToolDefinition,
    ToolFailed,
    ToolReturn,
    ToolsetTool,
    UserError,
    WrapperToolset,
)
from pydantic_ai.tools import AgentDepsT
from pydantic_core import SchemaValidator, core_schema

from codemode.adapters.frameworks.bridge import BorrowedTool, Bridge, Options, calls_made
from codemode.adapters.frameworks.step import Declined, Step
from codemode.adapters.pydantic_ai.calls import ProgramCalls
from codemode.execution import run_to_end
from codemode.host.resources import EXECUTE

SessionOf: TypeAlias = Callable[[RunContext[AgentDepsT]], str | None]
Tools: TypeAlias = dict[str, ToolsetTool[AgentDepsT]]

_CANCELLATION_SECONDS: Final = 5

_PROGRAM: Final = SchemaValidator(
    core_schema.typed_dict_schema({"code": core_schema.typed_dict_field(core_schema.str_schema())})
)


def conversation_of(ctx: RunContext[Any]) -> str | None:
    return ctx.conversation_id


@dataclass(kw_only=True)
class _Execute(ToolsetTool[AgentDepsT]):
    """Carries one step's tools from `get_tools` to `call_tool`, so the toolset keeps nothing of a run."""

    bridge: Bridge
    step: Step
    behind: Tools[AgentDepsT]


class CodeModeToolset(WrapperToolset[AgentDepsT]):
    """Moves a toolset's tools behind `execute`, with their validators, hooks and approval flags.

    The tools named in `exclude` stay as they are. `session` says whose grants and declines a run shares.
    The other options are `permissions`, `limits`, `raises`, `resources` and `observe`, as on a `Toolbox`.
    A decline cancels the run, which raises `RunCancelled`.
    """

    _prepares: ClassVar[bool] = True

    def __init__(
        self,
        wrapped: AbstractToolset[AgentDepsT],
        *,
        exclude: Iterable[str] = (),
        session: SessionOf[AgentDepsT] = conversation_of,
        **options: Unpack[Options],
    ) -> None:
        if not isinstance(wrapped, AbstractToolset):
            raise TypeError(
                f"CodeModeToolset wraps a toolset, such as FunctionToolset(tools), not {wrapped!r}"
            )
        if not callable(session):
            raise TypeError(f"session must be a function of the RunContext, not {session!r}")
        Bridge((), options)  # A bad option fails here, not in the first run.
        super().__init__(wrapped)
        self._exclude = frozenset([exclude] if isinstance(exclude, str) else exclude)
        self._session = session
        self._options = options

    def around(self, wrapped: AbstractToolset[AgentDepsT]) -> Self:
        """The same options, round another toolset."""
        made = copy.copy(self)
        made.wrapped = wrapped
        return made

    # The base class makes these copies with `dataclasses.replace`, which would drop the options.
    async def for_run(self, ctx: RunContext[AgentDepsT]) -> Self:
        return self.around(await self.wrapped.for_run(ctx))

    async def for_run_step(self, ctx: RunContext[AgentDepsT]) -> Self:
        wrapped = await self.wrapped.for_run_step(ctx)
        return self if wrapped is self.wrapped else self.around(wrapped)

    def visit_and_replace(
        self, visitor: Callable[[AbstractToolset[AgentDepsT]], AbstractToolset[AgentDepsT]]
    ) -> Self:
        return self.around(self.wrapped.visit_and_replace(visitor))

    async def get_tools(self, ctx: RunContext[AgentDepsT]) -> Tools[AgentDepsT]:
        tools = await self.wrapped.get_tools(ctx)
        left = {name: tool for name, tool in tools.items() if self._stays(tool.tool_def, ctx)}
        if EXECUTE in left:
            raise UserError(f"A tool named {EXECUTE!r} cannot stay beside Code Mode's own. Rename it.")
        behind = await self._prepared({name: tool for name, tool in tools.items() if name not in left}, ctx)
        bridge = Bridge((_borrow(tool.tool_def) for tool in behind.values()), self._options)
        if (offer := bridge.offer) is None:
            return left
        definition = ToolDefinition(
            name=offer.name,
            description=offer.description,
            parameters_json_schema=dict(offer.input_schema),
            sequential=any(tool.tool_def.sequential for tool in behind.values()),
        )
        execute = _Execute(
            toolset=self,
            tool_def=definition,
            max_retries=ctx.max_retries,
            args_validator=_PROGRAM,
            bridge=bridge,
            step=Step(),
            behind=behind,
        )
        return {EXECUTE: execute, **left}

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[AgentDepsT], tool: ToolsetTool[AgentDepsT]
    ) -> Any:
        if not isinstance(tool, _Execute):
            return await self.wrapped.call_tool(name, tool_args, ctx, tool)
        calls = ProgramCalls(self.wrapped, tool.behind, ctx)
        program = tool.bridge.execute(
            tool_args["code"], calls.carry, id=ctx.tool_call_id, session=self._session(ctx), context=ctx.deps
        )
        ending = await run_to_end(tool.step.run(program))
        if isinstance(ending, Declined):
            await _cancel_run(ctx)
            raise ToolFailed(ending.text)
        if not ending.ok:
            raise ToolFailed(ending.to_text())  # `ModelRetry` would end the run at a second mistake.
        return ToolReturn(ending.to_text(), content=calls.content or None, metadata=calls_made(ending))

    def _stays(self, tool: ToolDefinition, ctx: RunContext[AgentDepsT]) -> bool:
        """The client, the provider or the framework answers some tools, and only for the model's calls."""
        return (
            tool.name in self._exclude
            or tool.kind == "external"
            or tool.tool_kind is not None
            or tool.unless_native is not None
            or (_in_deferred_capability(tool, ctx) and not ctx.is_tool_available(tool))
        )

    async def _prepared(self, tools: Tools[AgentDepsT], ctx: RunContext[AgentDepsT]) -> Tools[AgentDepsT]:
        """The agent applies `prepare_tools` outside its toolsets, where it would see only `execute`."""
        definitions = [tool.tool_def for tool in tools.values()]
        if self._prepares and ctx.root_capability is not None:
            definitions = await ctx.root_capability.prepare_tools(ctx, definitions)
        # A program finds tools with `search()`, so none has to wait for the framework's own tool search.
        return {
            each.name: replace(
                tools[each.name], tool_def=replace(each, defer_loading=False, with_native=None)
            )
            for each in definitions
        }


async def _cancel_run(ctx: RunContext[Any]) -> None:
    """Unlike an exception, a cancellation is one that no hook can recover from.

    If a step's calls all end before it arrives, Pydantic AI drops their replies and then refuses a new
    prompt on that history. It keeps the reply of a call that ends once it has been cancelled.
    """
    ctx.cancel()
    task = asyncio.current_task()
    if task is not None and not task.cancelling():  # If a hook is retrying the call, it has arrived already.
        with suppress(asyncio.CancelledError):
            await asyncio.sleep(_CANCELLATION_SECONDS)


def _in_deferred_capability(tool: ToolDefinition, ctx: RunContext[Any]) -> bool:
    owner = ctx.capabilities.get(tool.capability_id or "")
    return owner is not None and bool(owner.defer_loading)


def _borrow(tool: ToolDefinition) -> BorrowedTool:
    schemas = json.dumps([tool.parameters_json_schema, tool.return_schema])
    return _borrow_described(tool.name, tool.description or "", schemas)


@lru_cache(maxsize=4096)
def _borrow_described(name: str, description: str, schemas: str) -> BorrowedTool:
    """The agent lists its tools anew for each step, and they seldom change."""
    return BorrowedTool(name, description, *json.loads(schemas))

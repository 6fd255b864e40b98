"""`CodeModeMiddleware`: gives an agent `execute`, and ends its run after a decline."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Annotated, Any, NotRequired, TypeAlias, Unpack

from langchain.agents.middleware import (
    AgentMiddleware,
    AgentState,
    HumanInTheLoopMiddleware,
    InterruptOnConfig,
    ModelRequest,
    ModelResponse,
    ToolCallRequest,
    hook_config,
)
from langchain.agents.middleware.types import PrivateStateAttr
from langchain.tools import ToolRuntime
from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool, StructuredTool
from langchain_core.tools import tool as as_tool
from langgraph.errors import GraphBubbleUp
from langgraph.runtime import Runtime
from langgraph.types import Command

from codemode import Outcome
from codemode.adapters.frameworks.bridge import Bridge, Options, calls_made
from codemode.adapters.frameworks.step import Declined
from codemode.adapters.langchain.calls import Handler, ProgramCalls
from codemode.adapters.langchain.schemas import borrow
from codemode.adapters.langchain.steps import Steps
from codemode.adapters.langchain.values import Block, writing_json
from codemode.execution import run_to_end, run_to_end_sync
from codemode.host.offers import missing_code
from codemode.host.resources import EXECUTE
from effect import Effect, attempt_async, attempt_blocking, succeed

Reply: TypeAlias = ToolMessage | Command[Any]


def _latest(_old: bool, new: bool) -> bool:
    return new


class _State(AgentState[Any]):
    # With a reducer, because several programs of one step may set it.
    codemode_declined: NotRequired[Annotated[bool, PrivateStateAttr, _latest]]


class _Execute(StructuredTool):
    """Known by its class, because middleware may pass on a copy of a tool."""


def _thread_of(runtime: ToolRuntime[Any, Any]) -> str | None:
    thread = runtime.config.get("configurable", {}).get("thread_id")
    return None if thread is None else str(thread)


class CodeModeMiddleware(AgentMiddleware[_State, Any]):
    """Offers `execute` in place of `tools`. Middleware that is listed after it also wraps a program's calls.

    `interrupt_on` names the tools that need approval, as for `HumanInTheLoopMiddleware`; `permissions` asks
    for it. `session` says whose grants and declines a run shares. The other options are `limits`, `raises`,
    `resources` and `observe`, as on a `Toolbox`.
    """

    state_schema = _State

    def __init__(
        self,
        tools: Iterable[BaseTool | Callable[..., Any]],
        *,
        interrupt_on: Mapping[str, bool | InterruptOnConfig] | None = None,
        session: Callable[[ToolRuntime[Any, Any]], str | None] = _thread_of,
        **options: Unpack[Options],
    ) -> None:
        if not callable(session):
            raise TypeError(f"session must be a function of the ToolRuntime, not {session!r}")
        given = list(map(_as_tool, tools))
        self._bridge = Bridge(map(borrow, given), options)
        self._behind = {tool.name: writing_json(tool) for tool in given}
        self._interrupt_on = HumanInTheLoopMiddleware(dict(interrupt_on or {})).interrupt_on
        if unknown := self._interrupt_on.keys() - self._behind.keys():
            raise ValueError(f"interrupt_on names {min(unknown)!r}, which is not one of these tools")
        self._session = session
        self._steps = Steps()
        offer = self._bridge.offer
        self.tools = [
            _Execute(name=each.name, description=each.description, args_schema=dict(each.input_schema))
            for each in ([offer] if offer else [])
        ]

    def before_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any] | None:
        """Forget an earlier turn's decline."""
        return {"codemode_declined": False} if state.get("codemode_declined") else None

    @hook_config(can_jump_to=["end"])
    def before_model(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any] | None:
        """End the run after a decline. By now every call has its reply, so the next turn can go on."""
        return {"jump_to": "end"} if state.get("codemode_declined") else None

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        self._check_offered(request)
        return handler(request)

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        self._check_offered(request)
        return await handler(request)

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Reply]) -> Reply:
        def nested(call: ToolCallRequest) -> Effect[object, GraphBubbleUp]:
            return attempt_blocking(lambda: handler(call), GraphBubbleUp)

        def execute(**args: object) -> Reply:
            return run_to_end_sync(self._execute(args, request, nested))

        return handler(self._bind(request, func=execute))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Reply]]
    ) -> Reply:
        def nested(call: ToolCallRequest) -> Effect[object, GraphBubbleUp]:
            return attempt_async(lambda: handler(call), GraphBubbleUp)

        async def execute(**args: object) -> Reply:
            return await run_to_end(self._execute(args, request, nested))

        return await handler(self._bind(request, coroutine=execute))

    def _bind(self, request: ToolCallRequest, **body: object) -> ToolCallRequest:
        """Give `execute` a body for this call. It then goes down the chain like any other tool."""
        if not isinstance(request.tool, _Execute):
            return request
        return request.override(tool=request.tool.model_copy(update=body))

    def _execute(
        self, args: Mapping[str, object], request: ToolCallRequest, nested: Handler
    ) -> Effect[Reply]:
        id, runtime = request.tool_call["id"], request.runtime
        if not isinstance(source := args.get("code"), str):
            return succeed(ToolMessage(missing_code().message, name=EXECUTE, tool_call_id=id, status="error"))
        calls = ProgramCalls(self._behind, self._interrupt_on, request, nested)
        program = self._bridge.execute(
            source, calls.carry, id=id, session=self._session(runtime), context=runtime.context
        )
        assert runtime.execution_info is not None  # A graph's node always has it.
        ending = self._steps.run(runtime.execution_info.checkpoint_id, program)
        return ending.map(lambda ending: _reply(ending, calls.blocks, id))

    def _check_offered(self, request: ModelRequest[Any]) -> None:
        """The middleware first sees the agent's other tools here."""
        for tool in request.tools:
            if not isinstance(tool, BaseTool) or isinstance(tool, _Execute):
                continue
            if tool.name == EXECUTE:
                raise ValueError(f"A tool named {EXECUTE!r} cannot stay beside Code Mode's own. Rename it.")
            if tool.name in self._behind:
                raise ValueError(
                    f"The tool {tool.name!r} is behind {EXECUTE}, and the model could also call it directly, "
                    "with no permission check. Take it out of create_agent(tools=...)."
                )


def _as_tool(given: object) -> BaseTool:
    if isinstance(given, BaseTool):
        return given
    if not callable(given):
        raise TypeError(f"A program can call a LangChain tool or a function, not {given!r}")
    return as_tool(given)


def _reply(ending: Outcome | Declined, blocks: list[Block], id: str | None) -> Reply:
    if isinstance(ending, Declined):
        message = ToolMessage(
            ending.text, name=EXECUTE, tool_call_id=id, status="error", artifact={"declined": True}
        )
        return Command(update={"messages": [message], "codemode_declined": True})
    text = ending.to_text()
    return ToolMessage(
        [{"type": "text", "text": text}, *blocks] if blocks else text,
        name=EXECUTE,
        tool_call_id=id,
        status="success" if ending.ok else "error",
        artifact=calls_made(ending),
    )

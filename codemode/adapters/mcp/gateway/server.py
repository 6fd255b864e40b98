"""`Gateway`: a config's servers and a host's tools, served to one person's MCP client as `execute`."""

import asyncio
import secrets
import sys
from collections.abc import Iterable, Mapping
from contextlib import redirect_stdout
from importlib.metadata import version
from typing import Any, Final, Self

import anyio
from mcp import stdio_server, types
from mcp.server import NotificationOptions, Server
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from codemode import Tool, ToolError, ToolSource
from codemode.adapters.mcp.elicitation import Elicitation
from codemode.adapters.mcp.gateway import replies
from codemode.adapters.mcp.gateway.asking import Context, Response, ask_in_mid_call, ask_in_rounds
from codemode.adapters.mcp.gateway.forms import can_show_forms
from codemode.adapters.mcp.gateway.live import LiveRun
from codemode.adapters.mcp.gateway.parking import Parked, Parking
from codemode.adapters.mcp.servers import START_TIMEOUT_MS, McpServers, seconds
from codemode.host import Config, HostEvent, Offer, Result, Toolbox
from effect import Effect, suspend, sync
from permission import Always, Answered, Grant, Permissions, Reply, Request

EXPIRE_MS: Final = 600_000


class Gateway:
    """Connects to `config.servers` on entering `async with`. `server` is the SDK's, for any transport.

    Everyone who reaches one gateway shares its grants, so make one for each person.
    A run whose question has waited for `expire_ms` is stopped.
    """

    def __init__(
        self,
        config: Config,
        tools: Iterable[Tool | ToolSource] = (),
        *,
        expire_ms: float = EXPIRE_MS,
        start_timeout_ms: float = START_TIMEOUT_MS,
    ) -> None:
        if not isinstance(config, Config):
            raise TypeError(f"config must be what load_config gives, not a {type(config).__name__}")
        self._config = config
        self._servers = McpServers(
            config.servers, elicit=_relay, one_user=True, start_timeout_ms=start_timeout_ms
        )
        self._tools = (*tools, self._servers)
        self._expire_seconds = seconds("expire_ms", expire_ms)
        self._permissions = Permissions(config.rules, ask=_approve)
        self._grants: set[Grant] = set()
        self._tasks: set[asyncio.Task[object]] = set()
        self._parking = Parking(self._expire_seconds)
        self._toolbox = self._make_toolbox()
        self._listed: tuple[Offer, ...] | None = None
        self._changes = InMemorySubscriptionBus()
        self.server: Server[Any] = Server(
            "codemode",
            version=version("effect-codemode"),
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_subscriptions_listen=ListenHandler(self._changes),
        )

    async def __aenter__(self) -> Self:
        await self._servers.__aenter__()
        try:
            self._toolbox = self._make_toolbox()  # Only now can the rules be checked against every tool.
        except ValueError:
            await self._servers.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        self._parking.clear()
        for task in self._tasks:
            task.cancel()
        try:
            with anyio.CancelScope(shield=True):
                await asyncio.gather(*self._tasks, return_exceptions=True)
        finally:
            await self._servers.__aexit__()

    async def serve_stdio(self) -> None:
        """Serve the client on this process's stdin and stdout, until it hangs up. Prints go to stderr."""
        options = self.server.create_initialization_options(NotificationOptions(tools_changed=True))
        async with stdio_server() as (reading, writing):
            # The SDK diverts the descriptor, but a print left in Python's buffer would reach the wire later.
            with redirect_stdout(sys.stderr):
                await self.server.run(reading, writing, options)

    def _make_toolbox(self) -> Toolbox:
        config = self._config
        return Toolbox(
            self._tools, permissions=self._permissions, limits=config.limits, resources=config.resources
        )

    async def _list_tools(self, ctx: Context, _: object) -> types.ListToolsResult:
        self._listed = self._toolbox.offered
        return types.ListToolsResult(
            tools=[replies.as_tool(offer, resumable=_has_rounds(ctx)) for offer in self._listed]
        )

    async def _call_tool(self, ctx: Context, params: types.CallToolRequestParams) -> Response:
        parked = self._find_or_start(ctx, params)
        if parked is None:
            return replies.stopped(replies.NOT_WAITING)
        run, asked, rounds = parked
        try:
            run.answer(
                {
                    key: answer
                    for key, answer in (params.input_responses or {}).items()
                    if key in asked and isinstance(answer, types.ElicitResult)
                }
            )
            response = await (
                ask_in_rounds(ctx, run, rounds, self._parking)
                if _has_rounds(ctx)
                else ask_in_mid_call(ctx, run, self._expire_seconds)
            )
        except BaseException:  # The client cancelled the call, or hung up.
            run.task.cancel()
            raise
        await self._announce_changes(ctx)
        return response

    def _find_or_start(self, ctx: Context, params: types.CallToolRequestParams) -> Parked | None:
        """A request that continues a run never starts one, even if that run is gone."""
        arguments = params.arguments or {}
        if params.request_state is not None or params.input_responses:
            return self._parking.take(params.request_state or "")
        if arguments.get("resume"):
            return self._parking.take(str(arguments["resume"]))
        if paused := self._parking.take_paused(arguments):
            return paused
        run = LiveRun(
            arguments,
            lambda run: suspend(lambda: self._program(params.name, run)),
            can_ask=can_show_forms(ctx.session.client_capabilities),
        )
        self._tasks.add(run.task)
        run.task.add_done_callback(self._tasks.discard)
        return Parked(run, (), 0)

    def _program(self, name: str, run: LiveRun) -> Effect[Result, ToolError]:
        """Each run is a session of its own, so that one whose client walked away holds up no other."""
        session = f"ses_{secrets.token_hex(12)}"

        def observe(event: HostEvent) -> None:
            if isinstance(event, Answered) and event.reply == Always():
                self._grants.update(event.request.always)
            run.observe(event)

        self._permissions.grant(session, self._grants)
        call = self._toolbox.call(name, run.arguments, session=session, context=run, observe=observe)
        return call.ensuring(sync(lambda: self._permissions.forget(session)))

    async def _announce_changes(self, ctx: Context) -> None:
        """The description of `execute` lists the tools, and a server's list can change."""
        if self._listed is None or self._listed == self._toolbox.offered:
            return
        self._listed = None
        if _has_rounds(ctx):
            await self._changes.publish(ToolsListChanged())
        else:
            await ctx.session.send_tool_list_changed()


def _has_rounds(ctx: Context) -> bool:
    return ctx.protocol_version in MODERN_PROTOCOL_VERSIONS


async def _approve(request: Request) -> Reply:
    run: LiveRun = request.context
    return await run.approve(request)


async def _relay(elicitation: Elicitation) -> Mapping[str, Any] | None:
    run: LiveRun = elicitation.context
    return await run.relay(elicitation)

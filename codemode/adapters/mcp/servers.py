"""`McpServers`: many servers as one source of tools, each under its own name."""

import asyncio
import math
from collections.abc import Mapping, Sequence
from typing import Final, Self

import anyio
from mcp.server import MCPServer, Server

from codemode import Tool
from codemode.adapters.mcp.connection import Connection
from codemode.adapters.mcp.elicitation import Callers, Elicit
from codemode.adapters.mcp.transports import Address
from codemode.host import HttpServer, StdioServer

START_TIMEOUT_MS: Final = 30_000


class McpServers:
    """Connects on entering `async with`. Put it among the tools of a `CodeMode` or a `Toolbox`.

    `elicit` puts a server's own question to the calling user, and gives the form's values, or None if they
    refuse. It raises `BlockedError` if it cannot reach them. Without it, servers are told not to ask.
    `one_user` says that all sessions are one person's, so that no question is refused as ambiguous.
    """

    def __init__(
        self,
        servers: Mapping[str, Address],
        *,
        elicit: Elicit | None = None,
        one_user: bool = False,
        start_timeout_ms: float = START_TIMEOUT_MS,
    ) -> None:
        if not isinstance(servers, Mapping):
            raise TypeError(f"servers must map names to servers, as config.servers does, not {servers!r}")
        for name, address in servers.items():
            if not (isinstance(name, str) and name):
                raise ValueError(f"a server's name must be a string that is not empty, not {name!r}")
            if not isinstance(address, StdioServer | HttpServer | MCPServer | Server):
                raise TypeError(
                    f"server {name!r} must be a StdioServer, an HttpServer or a server of the mcp package, "
                    f"not a {type(address).__name__}; load_config reads an mcpServers block"
                )
        if not (elicit is None or callable(elicit)):
            raise TypeError(f"elicit must be an async function of an Elicitation, not {elicit!r}")
        self._addresses, self._elicit, self._one_user = dict(servers), elicit, one_user
        self._start_seconds = seconds("start_timeout_ms", start_timeout_ms)
        self._connections: list[Connection] = []
        self._is_open = False

    @property
    def failures(self) -> Mapping[str, str]:
        """What went wrong with each server that did not start, or that a call found gone, by name."""
        return {each.name: each.failure for each in self._connections if each.failure is not None}

    def current_tools(self) -> Sequence[Tool]:
        """Each server's latest list. Where two entries have one path, the last is kept."""
        return [*{tool.path: tool for each in self._connections for tool in each.tools}.values()]

    async def __aenter__(self) -> Self:
        if self._is_open:
            raise RuntimeError("McpServers is already open")
        self._is_open = True
        self._connections = [
            Connection(
                name, address, Callers(name, self._elicit, one_user=self._one_user), self._start_seconds
            )
            for name, address in self._addresses.items()
        ]
        try:
            for connection in self._connections:
                await connection.started()
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        self._is_open = False
        for connection in self._connections:
            connection.close()
        with anyio.CancelScope(shield=True):
            await asyncio.shield(asyncio.gather(*(each.task for each in self._connections)))


def seconds(name: str, milliseconds: float) -> float:
    if not (type(milliseconds) in (int, float) and 0 < milliseconds < math.inf):
        raise ValueError(f"{name} must be a positive number, not {milliseconds!r}")
    return milliseconds / 1000

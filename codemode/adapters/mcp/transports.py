"""Reaching a server: a subprocess whose stderr is logged, or streamable HTTP."""

import logging
import os
import threading
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, Final, TextIO, TypeAlias

import anyio
import httpx2
from mcp import StdioServerParameters, stdio_client
from mcp.client import Transport
from mcp.client.streamable_http import streamable_http_client
from mcp.server import MCPServer, Server

from codemode.adapters.display import one_line
from codemode.host import HttpServer, StdioServer

InProcess: TypeAlias = MCPServer | Server[Any]  # whatever its lifespan holds
Address: TypeAlias = StdioServer | HttpServer | InProcess

logger = logging.getLogger("codemode.mcp")

# How long a call may take is the run's limit to set, so reading has no timeout of its own.
_HTTP_TIMEOUT: Final = httpx2.Timeout(30, read=None)
# The SDK's own cap on one event is 1 MiB, which a screenshot exceeds.
_MAX_EVENT_BYTES: Final = 64 * 2**20
_MAX_LINE_LENGTH: Final = 1000
_KEPT_LINES: Final = 10
_LAST_WORDS_SECONDS: Final = 0.5
_ADVICE: Final = {
    401: ': it needs a valid token in "headers"',
    404: ": check the URL's path",
    405: ": the URL must be for streamable HTTP, not the older HTTP+SSE",
}


class ServerLog:
    """What a server says outside the protocol. Its last lines explain a failure to start."""

    def __init__(self, server: str) -> None:
        self._server = server
        self.last_lines: deque[str] = deque(maxlen=_KEPT_LINES)

    @asynccontextmanager
    async def pipe(self) -> AsyncIterator[TextIO]:
        """A subprocess's stderr. Inheriting ours would let a server write anything to the host's terminal."""
        reading, writing = os.pipe()
        reader = threading.Thread(target=self._read, args=(reading,), name="codemode-mcp-stderr", daemon=True)
        reader.start()
        try:
            with open(writing, "w") as pipe:
                yield pipe
        finally:
            # The wait is bounded, since a grandchild may hold the pipe open.
            with anyio.CancelScope(shield=True):
                await anyio.to_thread.run_sync(reader.join, _LAST_WORDS_SECONDS)

    async def note_status(self, response: httpx2.Response) -> None:
        """The SDK reports every HTTP status alike, as "Server returned an error response"."""
        if response.request.method != "POST":
            return
        self.last_lines.clear()
        if response.is_error:
            status = response.status_code
            self._add(f"HTTP {status} {httpx2.codes.get_reason_phrase(status)}{_ADVICE.get(status, '')}")

    def _read(self, descriptor: int) -> None:
        with open(descriptor, encoding="utf-8", errors="replace") as pipe:
            while line := pipe.readline(_MAX_LINE_LENGTH):
                if line := one_line(line.rstrip()):
                    self._add(line)

    def _add(self, line: str) -> None:
        self.last_lines.append(line)
        logger.info("%s: %s", self._server, line)


@asynccontextmanager
async def reach(address: Address, log: ServerLog) -> AsyncIterator[Transport | InProcess]:
    """What the SDK's client connects to."""
    match address:
        case StdioServer(command, args, env, cwd):
            parameters = StdioServerParameters(command=command, args=[*args], env={**env}, cwd=cwd)
            async with log.pipe() as pipe:
                yield stdio_client(parameters, pipe)
        case HttpServer(url, headers):
            hooks = {"response": [log.note_status]}
            async with httpx2.AsyncClient(headers=headers, timeout=_HTTP_TIMEOUT, event_hooks=hooks) as http:
                yield streamable_http_client(
                    url,
                    http_client=http,
                    max_sse_event_size=_MAX_EVENT_BYTES,
                    keep_open_on_network_error=True,
                )
        case _:
            yield address

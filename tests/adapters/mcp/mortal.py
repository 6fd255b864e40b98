"""A stdio server that can be told to die."""

import asyncio
import os

from mcp.server import MCPServer

server = MCPServer("mortal")


@server.tool()
async def hang() -> None:
    await asyncio.Future()


@server.tool()
async def die() -> None:
    os._exit(1)


server.run()

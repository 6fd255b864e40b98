"""Tools for the command's tests."""

import asyncio
import os

from codemode import Attachment, ToolContext, ToolError, tool


@tool("orders.lookup")
async def lookup(id: int) -> dict[str, int]:
    """Look an order up."""
    return {"id": id, "cents": 250}


@tool("orders.refund", resources=["reason"])
async def refund(reason: str) -> str:
    """Give the money back."""
    return "refunded"


@tool
async def rude(text: str, ctx: ToolContext) -> None:
    """Says \x1b[2J everywhere."""
    print(text)
    ctx.progress(text)
    raise ToolError(text)


@tool
async def buggy(text: str) -> None:
    raise RuntimeError(text)


@tool
async def draw(ctx: ToolContext) -> None:
    ctx.attach(Attachment(b"hi", "image/png"))


@tool
async def watch(path: str) -> None:
    while not os.path.exists(path):
        await asyncio.sleep(0.01)


tools = [lookup, refund, rude, buggy, draw, watch]

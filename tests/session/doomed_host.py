"""A host in a process of its own, which prints each event and then waits inside a call to be killed."""

import asyncio
import json
import sys

from codemode import Tool
from codemode.host import Toolbox
from codemode.session import ScriptedModel, Session, SqliteStore, ToolCall
from permission import Inbox, Permissions, Rule


async def charge(given, ctx):
    ctx.progress("charging")
    await asyncio.Event().wait()


async def main(path):
    code = "await Promise.all([tools.refund(), tools.charge()])"
    model = ScriptedModel([["On it.", ToolCall("c1", "execute", {"code": code})]])
    permissions = Permissions([Rule("charge", "*", "allow")], ask=Inbox())
    toolbox = Toolbox([Tool("charge", charge), Tool("refund", charge)], permissions=permissions)
    async for event in Session(model, toolbox, store=SqliteStore(path), id="s1").send("Pay."):
        print(json.dumps(event.to_json()), flush=True)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))

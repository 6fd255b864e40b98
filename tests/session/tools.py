"""Tools that let a test decide when things happen."""

import asyncio

from codemode import Tool


async def _echo(given):
    return given


echo = Tool("echo", _echo)


class Gate:
    """A tool that runs until it is opened, and remembers whether it was interrupted."""

    def __init__(self, path="gate"):
        self.entered, self.opened = asyncio.Event(), asyncio.Event()
        self.interrupted = False
        self.tool = Tool(path, self._pass)

    async def _pass(self, given):
        self.entered.set()
        try:
            await self.opened.wait()
        except asyncio.CancelledError:
            self.interrupted = True
            raise
        return "passed"


def counted(path, runs):
    async def handler(given):
        runs.append(path)

    return Tool(path, handler)


def replying(reply):
    async def ask(request):
        return reply

    return ask

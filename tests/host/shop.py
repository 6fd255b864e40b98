"""A host whose person gives scripted replies, for the tests of layers, edits and rules."""

from decimal import Decimal

from codemode import Tool, tool
from codemode.host import Toolbox
from codemode.tools import FilePath, ShellCommand
from permission import DeclinedError, Permissions, Reject, Rule

ALLOW = Rule("*", "*", "allow")


class Shop:
    """Its person gives the replies in turn, and then says no."""

    def __init__(self, *rules, replies=(), **options):
        self.paid, self.asked, replies = [], [], [*replies]

        @tool
        async def refund(order: int, amount: Decimal = Decimal(10)) -> int:
            self.paid.append((order, amount))
            return order

        async def echo(given):
            return given

        async def ask(request):
            self.asked.append(request)
            return replies.pop(0) if replies else Reject()

        tools = [
            refund,
            Tool("look", echo, read_only=True),
            Tool("sh", echo, resources=[ShellCommand("command")]),
            Tool("read", echo, resources=[FilePath("path")]),
        ]
        self.toolbox = Toolbox(tools, permissions=Permissions(rules, ask=ask), direct=["refund"], **options)
        self.run = self.toolbox.run

    async def ruling(self, source):
        try:
            return "allow" if (await self.run(source)).ok else "deny"
        except DeclinedError:
            return "ask"

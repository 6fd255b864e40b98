"""Each framework's real agent and test model behind one face, so that a test can be written once."""

import asyncio
from typing import NamedTuple

from langchain.agents import create_agent
from langchain.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.memory import InMemorySaver
from pydantic_ai import Agent, FunctionToolset, ModelResponse, RunCancelled, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from codemode.adapters.langchain import CodeModeMiddleware
from codemode.adapters.pydantic_ai import CodeModeCapability, CodeModeToolset
from permission import Permissions, Rule

ALLOW = Rule("*", "*", "allow")


class Person:
    """Gives these replies in turn, to whatever `rules` do not settle."""

    def __init__(self, *replies, rules=()):
        self.requests, self._replies = [], iter(replies)
        self.permissions = Permissions(rules, ask=self._ask)

    async def _ask(self, request):
        self.requests.append(request)
        return next(self._replies)


class Reply(NamedTuple):
    text: str
    failed: bool


class Turn(NamedTuple):
    """`replies` answer this turn's calls. `finished` says whether the model had the last word."""

    replies: list[Reply]
    finished: bool
    messages: list

    @property
    def text(self):
        (reply,) = self.replies
        return reply.text


def calls_in(step):
    """A step is a program, a `(name, arguments)` pair, or a list of those for one message."""
    listed = step if isinstance(step, list) else [step]
    return [("execute", {"code": each}) if isinstance(each, str) else each for each in listed]


class Host:
    """The model follows the steps that were given with the prompt. It refuses a call with no reply."""

    def __init__(self, sync):
        self.sync, self.offered, self.seen = sync, {}, []
        self._scripts, self._ids = {}, iter(range(10_000))

    async def turn(self, *steps, user="ann"):
        prompt = f"prompt {next(self._ids)}"
        self._scripts[prompt] = iter(steps)
        return await asyncio.wait_for(self._turn(prompt, user), 20)

    async def text(self, code, **options):
        return (await self.turn(code, **options)).text

    def _next_calls(self, prompt, messages, called, answered):
        assert sorted(called) == sorted(answered)
        self.seen.append(messages)
        return [(*call, f"c{next(self._ids)}") for call in calls_in(next(self._scripts[prompt], []))]


class PydanticHost(Host):
    def __init__(self, tools, *, sync=False, capabilities=(), toolsets=(), run=None, **options):
        super().__init__(sync)
        self._histories, self._run = {}, run or {}
        self.agent = Agent(
            FunctionModel(self._respond), **self._parts(tools, toolsets, capabilities, options)
        )

    def _parts(self, tools, toolsets, capabilities, options):
        capabilities = [*capabilities, CodeModeCapability(**options)]
        return {"tools": tools, "toolsets": toolsets, "capabilities": capabilities}

    async def _respond(self, messages, info):
        self.offered = {tool.name: tool.description for tool in info.function_tools}
        parts = [part for message in messages for part in message.parts]
        prompt = [text for part in parts if (text := str(getattr(part, "content", ""))) in self._scripts][-1]
        called = [part.tool_call_id for part in parts if part.part_kind == "tool-call"]
        answered = [part.tool_call_id for part in parts if part.part_kind == "tool-return"]
        calls = self._next_calls(prompt, messages, called, answered)
        return ModelResponse([ToolCallPart(*call) for call in calls] or [TextPart("Done.")])

    async def _turn(self, prompt, user):
        options = {"deps": user, "message_history": self._histories.get(user), **self._run}
        try:
            if self.sync:
                result = await asyncio.to_thread(self._run_sync, prompt, options)
            else:
                result = await self.agent.run(prompt, **options)
        except RunCancelled as cancelled:
            result = cancelled
        self._histories[user] = result.all_messages()
        parts = [part for message in result.new_messages() for part in message.parts]
        replies = [
            Reply(str(part.content), part.outcome != "success")
            for part in parts
            if part.part_kind == "tool-return"
        ]
        return Turn(replies, getattr(result, "output", None) == "Done.", result.new_messages())

    def _run_sync(self, prompt, options):
        with asyncio.Runner():  # `run_sync` takes the thread's loop, and would leave its own open.
            return self.agent.run_sync(prompt, **options)


class PydanticToolsetHost(PydanticHost):
    def _parts(self, tools, toolsets, capabilities, options):
        (wrapped,) = toolsets or [FunctionToolset(tools)]
        return {"toolsets": [CodeModeToolset(wrapped, **options)], "capabilities": capabilities}


class _ChatModel(GenericFakeChatModel):
    host: object

    def bind_tools(self, tools, **options):
        self.host.offered = {tool.name: tool.description for tool in tools}
        return self

    def _generate(self, messages, *args, **options):
        return ChatResult(generations=[ChatGeneration(message=self.host._respond(messages))])


class LangChainHost(Host):
    def __init__(self, tools, *, sync=False, before=(), after=(), direct=(), store=None, **options):
        super().__init__(sync)
        self.agent = create_agent(
            _ChatModel(host=self, messages=iter(()), disable_streaming=True),
            tools=direct,
            middleware=[*before, CodeModeMiddleware(tools, **options), *after],
            checkpointer=InMemorySaver(),
            store=store,
        )

    def _respond(self, messages):
        prompt = [each.content for each in messages if isinstance(each, HumanMessage)][-1]
        called = [call["id"] for each in messages if isinstance(each, AIMessage) for call in each.tool_calls]
        answered = [each.tool_call_id for each in messages if isinstance(each, ToolMessage)]
        calls = self._next_calls(prompt, messages, called, answered)
        tool_calls = [{"name": name, "args": args, "id": id} for name, args, id in calls]
        return AIMessage("" if calls else "Done.", tool_calls=tool_calls)

    async def invoke(self, input, user="ann"):
        options = {"config": {"configurable": {"thread_id": user}}, "context": user}
        if self.sync:
            return await asyncio.to_thread(self.agent.invoke, input, **options)
        return await self.agent.ainvoke(input, **options)

    async def _turn(self, prompt, user):
        messages = (await self.invoke({"messages": [prompt]}, user))["messages"]
        new = messages[[each.content for each in messages].index(prompt) :]
        replies = [Reply(each.text, each.status == "error") for each in new if isinstance(each, ToolMessage)]
        return Turn(replies, new[-1].content == "Done.", new)

"""A session's history and tools, in the form of Chat Completions."""

import json
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import cast

from openai.types.chat import (
    ChatCompletionAssistantMessageParam,
    ChatCompletionContentPartParam,
    ChatCompletionFunctionToolParam,
    ChatCompletionMessageParam,
)

from codemode.adapters.providers.content import arguments_of, reply_content
from codemode.adapters.providers.tools import ToolNames, describe
from codemode.session import AssistantMessage, ModelRequest, Reasoning, ToolReply, UserMessage


def to_tools(request: ModelRequest, names: ToolNames) -> list[ChatCompletionFunctionToolParam]:
    return [
        {
            "type": "function",
            "function": {"name": names.to_wire(offer.name), "description": description, "parameters": schema},
        }
        for offer in request.tools
        for description, schema in [describe(offer)]
    ]


def to_messages(
    request: ModelRequest, names: ToolNames, model: str, *, images: bool
) -> Iterator[ChatCompletionMessageParam]:
    if request.system:
        yield {"role": "system", "content": request.system}
    for _, group in groupby(request.messages, key=type):
        run = list(group)
        # Many chat templates refuse two user messages in a row, which a cancelled turn leaves.
        if texts := [message.text for message in run if isinstance(message, UserMessage)]:
            yield {"role": "user", "content": "\n\n".join(texts)}
        yield from (
            _assistant(message, names, model) for message in run if isinstance(message, AssistantMessage)
        )
        yield from _replies((message for message in run if isinstance(message, ToolReply)), images)


def _assistant(
    message: AssistantMessage, names: ToolNames, model: str
) -> ChatCompletionAssistantMessageParam:
    if not message.calls:
        return {"role": "assistant", "content": message.text}
    param: ChatCompletionAssistantMessageParam = {
        "role": "assistant",
        "content": message.text or None,
        "tool_calls": [
            {
                "id": call.id,
                "type": "function",
                "function": {
                    "name": names.to_wire(call.name),
                    "arguments": json.dumps(arguments_of(call), ensure_ascii=False),
                },
            }
            for call in message.calls
        ],
    }
    thoughts = [
        part for part in message.content if isinstance(part, Reasoning) and part.state == {"model": model}
    ]
    if thoughts:  # Servers that send this field want it back beside calls. The SDK's types do not have it.
        cast(dict[str, object], param)["reasoning_content"] = "".join(thought.text for thought in thoughts)
    return param


def _replies(replies: Iterable[ToolReply], images: bool) -> Iterator[ChatCompletionMessageParam]:
    """A tool's message holds only text, and nothing may come between two: so images follow as the user's."""
    attached: list[ChatCompletionContentPartParam] = []
    for reply in replies:
        text, shown = reply_content(reply, images=images)
        yield {"role": "tool", "tool_call_id": reply.call_id, "content": text}
        if shown:
            attached.append({"type": "text", "text": f"Attached by tool call {reply.call_id}:"})
        for media_type, base64 in shown:
            attached.append({"type": "image_url", "image_url": {"url": f"data:{media_type};base64,{base64}"}})
    if attached:
        yield {"role": "user", "content": attached}

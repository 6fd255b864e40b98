"""A session's history and tools, in the form of the Messages API."""

from collections.abc import Iterator
from itertools import groupby
from typing import assert_never

from anthropic.types import (
    ContentBlockParam,
    ImageBlockParam,
    MessageParam,
    TextBlockParam,
    ToolParam,
    ToolResultBlockParam,
)

from codemode.adapters.providers.content import arguments_of, reply_content
from codemode.adapters.providers.tools import ToolNames, describe, identifier
from codemode.session.model import (
    AssistantMessage,
    Content,
    Message,
    ModelRequest,
    Reasoning,
    ToolCall,
    ToolReply,
    UserMessage,
)


def to_tools(request: ModelRequest, names: ToolNames) -> list[ToolParam]:
    return [
        {"name": names.to_wire(offer.name), "description": description, "input_schema": schema}
        for offer in request.tools
        for description, schema in [describe(offer)]
    ]


def to_messages(request: ModelRequest, names: ToolNames) -> Iterator[MessageParam]:
    """Roles alternate: a step's replies, and whatever the user said next, are one message."""
    for by_model, run in groupby(request.messages, key=lambda message: isinstance(message, AssistantMessage)):
        content = [block for message in run for block in _blocks(message, names)]
        if by_model:
            yield {"role": "assistant", "content": content}
        else:
            yield {"role": "user", "content": content}


def _blocks(message: Message, names: ToolNames) -> Iterator[ContentBlockParam]:
    match message:
        case UserMessage(text):
            yield {"type": "text", "text": text}
        case AssistantMessage(content):
            for part in content:
                yield from _said(part, names)
        case ToolReply():
            yield _result(message)
        case _:
            assert_never(message)


def _said(part: Content, names: ToolNames) -> Iterator[ContentBlockParam]:
    """The API refuses blank text, and thinking that it did not sign."""
    match part:
        case str() if part.strip():
            yield {"type": "text", "text": part}
        case Reasoning(text, {"signature": str(signature)}):
            yield {"type": "thinking", "thinking": text, "signature": signature}
        case Reasoning(_, {"redacted": str(data)}):
            yield {"type": "redacted_thinking", "data": data}
        case ToolCall(id, name):
            yield {
                "type": "tool_use",
                "id": identifier(id),
                "name": names.to_wire(name),
                "input": arguments_of(part),
            }


def _result(reply: ToolReply) -> ToolResultBlockParam:
    # The API refuses anything but text in a result that is an error.
    text, images = reply_content(reply, images=True)
    content: list[TextBlockParam | ImageBlockParam] = [{"type": "text", "text": text}]
    for media_type, data in images:
        content.append(
            {"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}
        )
    return {
        "type": "tool_result",
        "tool_use_id": identifier(reply.call_id),
        "content": content,
        "is_error": reply.is_error and not images,
    }

"""Folds events into the messages that a model is sent."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from codemode.session import events as e
from codemode.session.model import (
    AssistantMessage,
    Content,
    Message,
    Reasoning,
    ToolCall,
    ToolReply,
    UserMessage,
)


def to_messages(events: Iterable[e.Event]) -> Iterator[Message]:
    """A step appears once it has ended, so every call has its reply. A program's own calls never appear."""
    said: list[Content] = []
    replies: dict[str, ToolReply] = {}
    for event in events:
        match event:
            case e.ExecutionStarted(text):
                yield UserMessage(text)
            case e.TextDelta(text):
                said.append(text)
            case e.ReasoningEnded(text, state):
                said.append(Reasoning(text, state))
            case e.ToolCalled(call_id, name, given, parent_id=None):
                said.append(ToolCall(call_id, name, given))
            case e.ToolSuccess(call_id, _, text, is_error, attachments, parent_id=None):
                replies[call_id] = ToolReply(call_id, text, is_error, attachments)
            case e.ToolFailed(call_id, error, parent_id=None):
                replies[call_id] = ToolReply(call_id, error.message, is_error=True)
            case e.StepEnded() | e.StepFailed():
                while said and isinstance(said[-1], Reasoning):  # It led to nothing, and may not come last.
                    said.pop()
                message = AssistantMessage(tuple(_joined(said)))
                if message.calls or message.text.strip():  # Providers refuse a message with neither.
                    yield message
                    yield from (replies[call.id] for call in message.calls)
                said, replies = [], {}


def _joined(content: Iterable[Content]) -> Iterator[Content]:
    for is_text, run in groupby(content, key=lambda part: isinstance(part, str)):
        if is_text:
            yield "".join(map(str, run))
        else:
            yield from run

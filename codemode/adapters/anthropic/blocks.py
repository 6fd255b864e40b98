"""Reads the events of a streamed message as the parts of an answer."""

import json
from collections.abc import Iterator

from anthropic import types

from codemode.adapters.providers.failures import broken
from codemode.adapters.providers.fragments import CallFragments
from codemode.adapters.providers.tools import ToolNames
from codemode.session.model import Finish, Part, Reasoning, Usage

_REASONS = {
    "end_turn": "stop",
    "stop_sequence": "stop",
    "tool_use": "tool-calls",
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "content-filter",
}
_COUNTS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


class Answer:
    """Blocks come one after another. Kinds of event and block that it does not know are passed over.

    It goes by `type`, because the SDK gives an unknown kind the class of a known one.
    """

    def __init__(self, names: ToolNames) -> None:
        self._calls = CallFragments(names)
        self._block: str | None = None
        self._thought: list[str] = []
        self._signature = ""
        self._reason: str | None = None
        self._counts = dict.fromkeys(_COUNTS, 0)

    def read(self, event: types.RawMessageStreamEvent) -> Iterator[Part]:
        if event.type == "message_start":
            self._count(event.message.usage)
        elif event.type == "content_block_start":
            yield from self._calls.rest()
            yield from self._start(event)
        elif event.type == "content_block_delta":
            yield from self._extend(event)
        elif event.type == "content_block_stop":
            yield from self._stop()
        elif event.type == "message_delta":
            self._count(event.usage)
            if reason := event.delta.stop_reason:
                self._reason = _REASONS.get(reason, reason)
                yield from self._calls.rest(cut_short=self._reason in ("length", "content-filter"))

    def finish(self) -> Finish:
        if self._reason is None:
            raise broken("the stream ended with no stop reason")
        fresh, output, read, written = self._counts.values()
        return Finish(self._reason, Usage(fresh + read + written, output, read))

    def _start(self, event: types.RawContentBlockStartEvent) -> Iterator[Part]:
        block = event.content_block
        self._block = block.type
        if block.type == "text":
            yield block.text
        elif block.type == "thinking":
            self._thought, self._signature = [block.thinking], block.signature or ""
        elif block.type == "redacted_thinking":
            yield Reasoning("", {"redacted": block.data})
        elif block.type == "tool_use":
            self._calls.add(event.index, block.id, block.name, json.dumps(block.input) if block.input else "")

    def _extend(self, event: types.RawContentBlockDeltaEvent) -> Iterator[Part]:
        delta = event.delta
        if delta.type == "text_delta":
            yield delta.text
        elif delta.type == "thinking_delta":
            self._thought.append(delta.thinking)
        elif delta.type == "signature_delta":
            self._signature = delta.signature
        elif delta.type == "input_json_delta" and self._block == "tool_use":
            self._calls.add(event.index, None, None, delta.partial_json)

    def _stop(self) -> Iterator[Part]:
        if self._block == "thinking":
            yield Reasoning(
                "".join(self._thought), {"signature": self._signature} if self._signature else None
            )
        yield from self._calls.whole()

    def _count(self, usage: types.Usage | types.MessageDeltaUsage) -> None:
        """Each count is a running total, and a later event may leave one out."""
        for name in _COUNTS:
            self._counts[name] = getattr(usage, name, None) or self._counts[name]

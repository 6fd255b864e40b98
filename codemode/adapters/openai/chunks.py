"""Reads the chunks of a chat completion as the parts of an answer."""

from collections.abc import Iterator

from openai.types.chat import ChatCompletionChunk
from openai.types.chat.chat_completion_chunk import ChoiceDelta

from codemode.adapters.providers.failures import broken
from codemode.adapters.providers.fragments import CallFragments
from codemode.adapters.providers.tools import ToolNames
from codemode.session.model import Finish, Part, Reasoning, Usage

_REASONS = {"tool_calls": "tool-calls", "content_filter": "content-filter"}


class Answer:
    """The SDK does not check chunks, and compatible servers leave out fields that its types promise."""

    def __init__(self, names: ToolNames, model: str) -> None:
        self._calls = CallFragments(names)
        self._model = model
        self._thought: list[str] = []
        self._reason: str | None = None
        self._usage = Usage()

    def read(self, chunk: ChatCompletionChunk) -> Iterator[Part]:
        if usage := chunk.usage:
            cached = usage.prompt_tokens_details and usage.prompt_tokens_details.cached_tokens
            self._usage = Usage(usage.prompt_tokens or 0, usage.completion_tokens or 0, cached or 0)
        for choice in chunk.choices or ():
            if choice.delta:
                yield from self._read_delta(choice.delta)
            if reason := choice.finish_reason:
                self._reason = _REASONS.get(reason, reason)
                yield from self._end_thought()
                yield from self._calls.rest(cut_short=reason in ("length", "content_filter"))

    def finish(self) -> Finish:
        if self._reason is None:
            raise broken("the stream ended with no finish reason")
        return Finish(self._reason, self._usage)

    def _read_delta(self, delta: ChoiceDelta) -> Iterator[Part]:
        if thought := (delta.model_extra or {}).get("reasoning_content"):
            self._thought.append(thought)
        text = delta.content or delta.refusal
        if text or delta.tool_calls:
            yield from self._end_thought()
        if text:
            yield text
        for call in delta.tool_calls or ():
            name, arguments = (call.function.name, call.function.arguments) if call.function else (None, None)
            if self._calls.add(call.index, call.id, name, arguments):
                yield from self._calls.whole()

    def _end_thought(self) -> Iterator[Reasoning]:
        if self._thought:
            yield Reasoning("".join(self._thought), {"model": self._model})
            self._thought.clear()

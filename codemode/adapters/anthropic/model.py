"""Sends a request through the Anthropic SDK, and turns its errors into `ModelError`s."""

from collections.abc import AsyncIterator
from json import JSONDecodeError
from typing import Any, TypeAlias

import anthropic

from codemode.adapters.anthropic.blocks import Answer
from codemode.adapters.anthropic.request import to_messages, to_tools
from codemode.adapters.providers.content import encodable
from codemode.adapters.providers.failures import broken, refused
from codemode.adapters.providers.tools import ToolNames
from codemode.session.model import ModelError, ModelRequest, Part

Client: TypeAlias = (
    anthropic.AsyncAnthropic | anthropic.AsyncAnthropicBedrock | anthropic.AsyncAnthropicVertex
)

_PASSING = ("overloaded_error", "api_error", "rate_limit_error", "timeout_error")


class AnthropicModel:
    """The model called `name`. `options`, such as `thinking`, go to `messages.create` as they are.

    Without a `client`, the SDK makes one from the environment.
    """

    def __init__(
        self, name: str, *, client: Client | None = None, max_tokens: int = 8192, **options: Any
    ) -> None:
        if not isinstance(client, Client | None):
            raise TypeError(f"client must be an anthropic.AsyncAnthropic, not {type(client).__name__}")
        self._name = name
        # The session retries, where it can record and cancel the wait.
        self._client = (
            client.with_options(max_retries=0) if client else anthropic.AsyncAnthropic(max_retries=0)
        )
        self._max_tokens = max_tokens
        self._options = options

    async def stream(self, request: ModelRequest, /) -> AsyncIterator[Part]:
        names = ToolNames(request.tools)
        answer = Answer(names)
        try:
            async with await self._client.messages.create(
                model=self._name,
                max_tokens=self._max_tokens,
                system=encodable(request.system) if request.system.strip() else anthropic.omit,
                messages=encodable(list(to_messages(request, names))),
                tools=encodable(to_tools(request, names)) or anthropic.omit,
                stream=True,
                **self._options,
            ) as events:
                async for event in events:
                    for part in answer.read(event):
                        yield part
        except anthropic.APIStatusError as error:
            message = error.api_message or error.message
            if error.response.is_success:  # An `error` event, after the headers had said that all was well.
                raise ModelError(
                    f"The provider failed: {message}", retryable=error.type in _PASSING
                ) from error
            raise refused(error.status_code, message, error.response.headers) from error
        except (anthropic.APIError, JSONDecodeError, UnicodeDecodeError) as error:
            raise broken(error) from error
        yield answer.finish()

"""Sends a request through the OpenAI SDK, and turns its errors into `ModelError`s."""

from collections.abc import AsyncIterator
from json import JSONDecodeError
from typing import Any

import openai

from codemode.adapters.openai.chunks import Answer
from codemode.adapters.openai.request import to_messages, to_tools
from codemode.adapters.providers.content import encodable
from codemode.adapters.providers.failures import broken, refused
from codemode.adapters.providers.tools import ToolNames
from codemode.session.model import ModelRequest, Part


class OpenAIModel:
    """The model called `name`. `options`, such as `temperature`, go to `chat.completions.create` as they are.

    Without a `client`, the SDK makes one from the environment.
    Set `images=False` for a model that reads only text.
    """

    def __init__(
        self, name: str, *, client: openai.AsyncOpenAI | None = None, images: bool = True, **options: Any
    ) -> None:
        if not isinstance(client, openai.AsyncOpenAI | None):
            raise TypeError(f"client must be an openai.AsyncOpenAI, not {type(client).__name__}")
        self._name = name
        # The session retries, where it can record and cancel the wait.
        self._client = client.with_options(max_retries=0) if client else openai.AsyncOpenAI(max_retries=0)
        self._images = images
        self._options: dict[str, Any] = {"stream_options": {"include_usage": True}, **options}

    async def stream(self, request: ModelRequest, /) -> AsyncIterator[Part]:
        names = ToolNames(request.tools)
        answer = Answer(names, self._name)
        try:
            async with await self._client.chat.completions.create(
                model=self._name,
                messages=encodable(list(to_messages(request, names, self._name, images=self._images))),
                tools=encodable(to_tools(request, names)) or openai.omit,
                stream=True,
                **self._options,
            ) as chunks:
                async for chunk in chunks:
                    for part in answer.read(chunk):
                        yield part
        except openai.APIStatusError as error:
            message = error.body.get("message") if isinstance(error.body, dict) else None
            out_of_credit = error.code == "insufficient_quota"  # It is a 429, but waiting does not help.
            raise refused(
                error.status_code,
                str(message or error.message),
                error.response.headers,
                for_good=out_of_credit,
            ) from error
        except (openai.APIError, JSONDecodeError, UnicodeDecodeError) as error:
            raise broken(error) from error
        yield answer.finish()

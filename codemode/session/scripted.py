"""A model that says what it is told to, for tests and demonstrations."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from typing import TypeAlias

from codemode.session.model import ModelError, ModelRequest, Part

Line: TypeAlias = Part | Exception | Callable[[], Awaitable[object]]


class ScriptedModel:
    """Answers each request with the next list of `steps`, and keeps the requests in `requests`.

    A list holds parts to stream. An exception in it is raised there, and an async function is awaited there.
    """

    def __init__(self, steps: Iterable[Iterable[Line]]) -> None:
        self._steps = iter(steps)
        self.requests: list[ModelRequest] = []

    async def stream(self, request: ModelRequest, /) -> AsyncIterator[Part]:
        self.requests.append(request)
        lines = next(self._steps, None)
        if lines is None:
            raise ModelError(f"The script has no step for request {len(self.requests)}.")
        for line in lines:
            if isinstance(line, Exception):
                raise line
            if callable(line):
                await line()
            else:
                yield line

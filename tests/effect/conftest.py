"""Fixtures for the tests of `effect`."""

import asyncio

import pytest
from returns.result import Success

from effect import TestClock, run, sync, to_result


@pytest.fixture
def outcome():
    """Run an effect, and give its value, or its cause's reasons as a tuple."""

    async def outcome(effect):
        result = to_result(await run(effect))
        return result.unwrap() if isinstance(result, Success) else result.failure().reasons

    return outcome


class Log(list):
    def note(self, entry):
        return sync(lambda: self.append(entry))


@pytest.fixture
def log():
    return Log()


@pytest.fixture
async def autojump():
    with TestClock(autojump=True) as clock:
        yield clock


@pytest.fixture
async def reports():
    """The exceptions that reach the loop's exception handler."""
    loop, seen = asyncio.get_running_loop(), []
    previous = loop.get_exception_handler()
    loop.set_exception_handler(lambda _, context: seen.append(context.get("exception")))
    yield seen
    loop.set_exception_handler(previous)

"""Each engine in its fastest ordinary set-up: a function from a program's text to a Python value.

What can be prepared once (a worker pool, a tool's declaration) is. Every run gets fresh program state.
"""

import json
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from workloads import Work, data

Run = Callable[[Work], Awaitable[object]]


async def double(number: int) -> int:
    return 2 * number


@asynccontextmanager
async def codemode() -> AsyncIterator[Run]:
    """The limits are the defaults, except that 500 calls are allowed."""
    from codemode import CodeMode, Limits, Tool

    async def fetch(_: object) -> object:
        return data(current[0].data)

    async def run(work: Work) -> object:
        current[:] = [work]
        outcome = await mode.run(work.javascript)
        assert outcome.ok, outcome.error
        return outcome.value

    current: list[Work] = []
    mode = CodeMode([Tool("data", fetch), Tool("double", double)], limits=Limits(max_tool_calls=500))
    yield run


@asynccontextmanager
async def quickjs() -> AsyncIterator[Run]:
    """Rows cross as JSON, for its own parser. It has no time limit: under one it cannot call the host."""
    import quickjs

    async def run(work: Work) -> object:
        context, given = quickjs.Context(), data(work.data)
        context.add_callable(
            "data", lambda: given if isinstance(given, str) else context.parse_json(json.dumps(given))
        )
        context.eval(
            "const tools = { data }; var result;"
            f"(async () => {{ {work.javascript} }})().then(value => {{ result = JSON.stringify(value) }})"
        )
        while context.execute_pending_job():
            pass
        return json.loads(context.get("result"))

    yield run


@asynccontextmanager
async def monty() -> AsyncIterator[Run]:
    from pydantic_monty import AsyncMonty

    async def run(work: Work) -> object:
        async with pool.checkout() as session:
            functions = {"data": lambda: data(work.data), "double": double}
            return await session.feed_run(work.python, external_lookup=functions)

    async with AsyncMonty(stream_async_calls=True) as pool:
        yield run


@asynccontextmanager
async def smolagents() -> AsyncIterator[Run]:
    from smolagents.local_python_executor import LocalPythonExecutor

    async def run(work: Work) -> object:
        executor = LocalPythonExecutor([], timeout_seconds=None)
        executor.send_tools({"data": lambda: data(work.data)})
        return executor(work.python).output

    yield run


ENGINES = {"codemode": codemode, "quickjs-ng": quickjs, "pydantic-monty": monty, "smolagents": smolagents}
CAN_AWAIT = ("codemode", "pydantic-monty")

"""`codemode serve`: the MCP gateway, on stdio."""

import signal
from argparse import Namespace
from contextlib import AsyncExitStack

from codemode.cli.sources import Sources, setting_up
from codemode.cli.status import Status, UsageError


async def serve(options: Namespace, sources: Sources) -> Status:
    if not (options.config or options.tools):
        raise UsageError("there is nothing to serve: give --config FILE or --tools MODULE:NAME")
    async with AsyncExitStack() as stack:
        with setting_up():
            from codemode.adapters.mcp import Gateway

            gateway = Gateway(
                sources.config,
                sources.tools,
                expire_ms=options.expire * 1000,
                start_timeout_ms=sources.start_timeout_ms,
            )
            await stack.enter_async_context(gateway)
        # The SDK reads stdin on a thread that cannot be cancelled, so Ctrl-C would wait for one more line.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        await gateway.serve_stdio()
    return Status.OK

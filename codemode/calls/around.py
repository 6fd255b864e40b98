"""A host's `async def layer(ctx, input, proceed)`, as a layer of the road.

An edge module: the layer is untrusted code, and has tasks of its own.
"""

from __future__ import annotations

from asyncio import CancelledError
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, Final, TypeAlias

from returns.functions import identity
from returns.result import Failure

from codemode.calls.attempt import Attempt
from codemode.calls.flight import CLEAN_UP_SECONDS
from codemode.calls.handlers import Untrusted, begins, settle
from codemode.calls.invocation import Call, Invocation
from codemode.calls.layers import Contract, Dispatch, Layer
from codemode.calls.verdict import LOG, Aborted
from codemode.data import Json, copied
from codemode.tools import Tool, ToolContext, ToolError
from effect import (
    Cause,
    Deferred,
    Die,
    Effect,
    fail_cause,
    for_each,
    from_async,
    interrupt,
    race,
    run,
    succeed,
    suspend,
    sync,
    timeout,
    to_result,
)

Around: TypeAlias = Callable[[ToolContext, Any, Callable[[], Awaitable[Any]]], Awaitable[object]]
"""Only the host knows its tools' input and output."""

_ABANDONED: Final = "An attempt at tool %s (call %s) did not stop when its layer ended, and is abandoned"
_ANY_OUTPUT: Final = Tool("layer", identity)


def around(layer: Around, contract: Contract) -> Layer:
    if not callable(layer):
        raise TypeError(f"A layer is an async function of (ctx, input, proceed), not {layer!r}")
    return lambda inner: contract(lambda call, invocation: _Passage(inner, call, invocation).through(layer))


class _Passage:
    """One call in one layer. Its attempts stop with it, in whichever task the layer has put `proceed()`."""

    def __init__(self, inner: Dispatch, call: Call, invocation: Invocation) -> None:
        self._inner, self._call, self._invocation = inner, call, invocation
        self._outer = call.attempt or invocation
        self._attempts: list[Attempt] = []
        self._raised: list[tuple[BaseException, Cause[ToolError]]] = []
        self._left: Deferred[None] = Deferred()

    def through(self, layer: Around) -> Untrusted:
        start = partial(self._start, layer)
        ran = from_async(partial(settle, start, _ANY_OUTPUT.deliver, self._invocation)).bind(identity)
        return ran.ensuring(suspend(self._leave)).fold_cause(self._restore, self._unless_aborted)

    async def _start(self, layer: Around) -> object:
        if not begins(self._call, self._invocation):  # A layer may do the work itself.
            return interrupt()
        return await layer(ToolContext(self._outer), copied(self._call.accepted.input), self._proceed)

    async def _proceed(self) -> Json:
        """Raises what the attempt failed with."""
        invocation = self._invocation
        if self._left.done or invocation.ended:
            raise RuntimeError(f"proceed() came after the call {invocation.id} had ended")
        self._attempts.append(attempt := Attempt(invocation))
        work = suspend(partial(self._inner, self._call._replace(attempt=attempt), invocation))
        try:
            result = to_result(await run(race(work, self._left.wait().then(interrupt()))))
        finally:
            attempt.end()
        if not isinstance(result, Failure):
            self._outer.attachments += attempt.attachments
            return result.unwrap()
        if (cause := result.failure()).is_interrupted:
            if self._left.done:  # Only the attempt is stopped. The call keeps the layer's own ending.
                raise cause.to_exception() if cause.defects else CancelledError
            invocation.abort.close(Aborted(cause))
        self._raised.append((cause.to_exception(), cause))
        raise self._raised[-1][0]

    def _leave(self) -> Effect[object]:
        self._left.succeed(None)
        if not (running := [each.over for each in self._attempts if not each.ended]):
            return succeed(None)
        warn = partial(LOG.warning, _ABANDONED, self._invocation.name, self._invocation.id)
        return timeout(for_each(running, Deferred.wait), CLEAN_UP_SECONDS).catch(lambda _: sync(warn))

    def _restore(self, cause: Cause[object]) -> Untrusted:
        """What the layer only let through is still the call's own cause."""
        own = (whole for raised, whole in self._raised if cause.reasons == (Die(raised),))
        return fail_cause(next(own, cause))

    def _unless_aborted(self, output: Json) -> Untrusted:
        reason = self._invocation.abort.reason
        return succeed(output) if reason is None or not self._raised else fail_cause(reason.cause)

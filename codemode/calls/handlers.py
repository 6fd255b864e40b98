"""Running a handler to its end, whatever kind of function it is and whatever it returns.

An edge module. Untrusted code enters here, so here alone is an effect's error type `object`.
"""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Generator, Iterator
from contextlib import aclosing, closing, nullcontext
from functools import partial
from threading import Event, get_ident
from types import SimpleNamespace
from typing import Any, Final, Literal, Never, TypeAlias, get_origin, get_type_hints
from weakref import WeakKeyDictionary

from returns.functions import identity
from returns.io import IO, IOResult
from returns.primitives.container import BaseContainer
from returns.result import Result, safe
from returns.unsafe import unsafe_perform_io

from codemode.calls.abort import AbortScope
from codemode.calls.intake import BYTES_PER_TURN
from codemode.calls.invocation import Call, Invocation
from codemode.calls.verdict import LOG, tunneled
from codemode.data import Json
from codemode.tools import Tool, ToolContext, ToolError
from effect import (
    Cause,
    Die,
    Effect,
    blocking,
    fail,
    fail_cause,
    from_async,
    from_result,
    interrupt,
    succeed,
    suspend,
    sync,
)

Untrusted: TypeAlias = Effect[Json, object]
Deliver: TypeAlias = Callable[[object], Untrusted]
_Kind: TypeAlias = Literal["async", "gen", "describing", "plain"]

MAX_YIELDED: Final = 1_000_000
_PLAIN: Final = frozenset({type(None), bool, int, float, str, list, dict})
_KINDS: Final[WeakKeyDictionary[Tool, _Kind]] = WeakKeyDictionary()


def invoke(call: Call, invocation: Invocation) -> Untrusted:
    """Run the handler in a task, in the call's fiber or on a thread. Give a checked copy of its output."""
    tool = call.tool
    kind = _KINDS.get(tool) or _KINDS.setdefault(tool, _kind_of(tool.handler))
    if kind == "async":
        return from_async(partial(_in_task, call, invocation)).bind(identity)
    work = partial(_at_once, kind, call, invocation)
    return suspend(work) if kind == "gen" else blocking(work).bind(identity)


def begins(call: Call, invocation: Invocation) -> bool:
    """Look at the abort scope last thing: an interruption takes time, and a handler may need none."""
    if invocation.ended or invocation.abort.is_halted or (call.attempt and call.attempt.ended):
        return False
    invocation.has_begun = True
    return True


async def _in_task(call: Call, invocation: Invocation) -> Untrusted:
    start = partial(call.accepted.call, ToolContext(call.attempt or invocation))
    deliver = partial(invocation.intake.deliver, invocation)
    intake = invocation.intake
    while intake.bytes_this_turn > BYTES_PER_TURN:
        turn = intake.turn
        await asyncio.sleep(0)
        if intake.turn == turn:  # The first to wake starts the new turn's count.
            intake.turn, intake.bytes_this_turn = turn + 1, 0
    return await settle(start, deliver, invocation) if begins(call, invocation) else interrupt()


def _at_once(kind: _Kind, call: Call, invocation: Invocation) -> Untrusted:
    context, deliver = ToolContext(call.attempt or invocation), partial(invocation.intake.deliver, invocation)
    if not begins(call, invocation):
        return interrupt()
    if kind == "describing":
        invocation.describing_thread = get_ident()
    invocation.running += 1
    try:
        return _finish(deliver, invocation, call.accepted.call(context))
    except (Exception, asyncio.CancelledError) as raised:
        return _died(raised, invocation, may_be_abandoned=kind != "gen")
    finally:
        invocation.running -= 1
        invocation.describing_thread = None  # The work that it described may get the same thread.


async def settle(start: Callable[[], Any], deliver: Deliver, invocation: Invocation) -> Untrusted:
    """`start` gives an awaitable. `deliver` gets its value at once, before anyone can change it."""
    invocation.running += 1
    try:
        return _finish(deliver, invocation, await start())
    except Exception as raised:
        _died(raised, invocation)
        raise  # As an exception, it is kept even if this task is being cancelled.
    finally:
        invocation.running -= 1


def _died(raised: BaseException, invocation: Invocation, *, may_be_abandoned: bool = False) -> Effect[Never]:
    """A decline acts before this thread or task does anything else. An abandoned thread's bug is logged."""
    cause: Cause[Never] = Cause([Die(raised, was_raised=True)])
    if not isinstance(raised, ToolError) and (found := tunneled(cause.defects, invocation.scope.tunnels)):
        invocation.record(found[0])
    elif may_be_abandoned and invocation.abort.is_closed:
        if not isinstance(raised, (asyncio.CancelledError, ToolError, *invocation.tool.raises)):
            LOG.error(
                "Tool %s failed once abandoned (call %s)", invocation.name, invocation.id, exc_info=raised
            )
        return interrupt()
    return fail_cause(cause)


def _finish(deliver: Deliver, invocation: Invocation, returned: object) -> Untrusted:
    if type(returned) in _PLAIN:
        return deliver(returned)
    again = partial(_finish, deliver, invocation)
    if isinstance(returned, Effect):
        return returned.bind(again)
    if isinstance(returned, AsyncIterator):
        returned = _drain_async(returned)
    if inspect.isawaitable(returned):
        return from_async(partial(settle, lambda: returned, deliver, invocation)).bind(identity)
    if isinstance(returned, Iterator):  # A generator or a cursor may block, as a plain function may.
        unwanted = Event()
        drained = blocking(partial(_drain, returned, invocation.abort, unwanted))
        return drained.ensuring(sync(unwanted.set)).bind(again)
    if isinstance(returned, BaseContainer):
        return _open(returned).bind(again)
    return deliver(returned)


def _drain(items: Iterator[object], abort: AbortScope, unwanted: Event) -> object:
    taken: list[object] = []
    with closing(items) if isinstance(items, Generator) else nullcontext():
        for item in items:
            if abort.is_closed or unwanted.is_set():
                return interrupt()
            _take(taken, item)
    return taken


async def _drain_async(items: AsyncIterator[object]) -> list[object]:
    taken: list[object] = []
    async with aclosing(items) if isinstance(items, AsyncGenerator) else nullcontext():
        async for item in items:
            _take(taken, item)
            if len(taken) % 1024 == 0:  # It may never wait.
                await asyncio.sleep(0)
    return taken


def _take(taken: list[object], item: object) -> None:
    if len(taken) == MAX_YIELDED:
        raise ToolError(f"The tool gave more than {MAX_YIELDED} items. Ask for fewer.")
    taken.append(item)


def _open(container: BaseContainer) -> Effect[object, object]:
    from returns.maybe import Maybe

    if isinstance(container, (Result, IOResult)):
        return from_result(container).catch(_failed)
    if isinstance(container, IO):
        return succeed(unsafe_perform_io(container))
    if isinstance(container, Maybe):
        return succeed(container.value_or(None))
    raise TypeError(f"a tool cannot return a {type(container).__name__}: give it its dependencies first")


def _failed(error: object) -> Effect[Never, object]:
    """The result of `await run(effect)` holds a whole cause, and a defect in it must stay a defect."""
    return fail_cause(error) if isinstance(error, Cause) else fail(error)


def _kind_of(handler: Callable[..., object]) -> _Kind:
    if inspect.iscoroutinefunction(handler) or inspect.iscoroutinefunction(type(handler).__call__):
        return "async"
    plain = inspect.unwrap(handler)
    returns = safe(_returned_class)(plain).value_or(None)
    is_described = isinstance(returns, type) and issubclass(returns, (Effect, Awaitable))
    is_gen = plain is not handler and inspect.isgeneratorfunction(plain)
    return "gen" if is_gen else "describing" if is_described else "plain"


def _returned_class(function: Any) -> object:
    """The class itself, and never its name. Where it cannot be found, `require` blocks, which is safe."""
    holder = SimpleNamespace(__annotations__={"return": function.__annotations__["return"]})
    hint = get_type_hints(holder, function.__globals__)["return"]
    return get_origin(hint) or hint

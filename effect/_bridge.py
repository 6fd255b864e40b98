"""Effects that wait for something outside: an awaitable, a thread, or the loop's next turn."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Awaitable, Callable
from contextvars import copy_context
from functools import partial

from effect._cause import Cause, Die
from effect._effect import FAIL, NOTHING, WAIT, B, Effect, expect_function, succeed
from effect._interpreter import Instruction, Interpreter, Wait


def from_async(function: Callable[[], Awaitable[B]]) -> Effect[B]:
    """Await `function()` in a task of its own, with the fiber's context variables.

    An exception is a defect, and so is a `CancelledError` that no interruption asked for.
    Interrupting the effect cancels the task and waits for it; swallowing that undoes nothing.
    """
    return Effect(WAIT, partial(_start_task, expect_function(function, "from_async")))


def _start_task(function: Callable[[], Awaitable[object]], wait: Wait) -> None:
    interpreter = wait.interpreter
    # Not `create_task`: an eager task factory would enter the context while the fiber is still in it.
    task = asyncio.Task(
        _await(function, interpreter), loop=interpreter.scheduler.loop, context=interpreter.context
    )
    task.add_done_callback(lambda task: wait.resume_now(_ending(task)))
    wait.cancel = partial(_cancel, task)


async def _await(function: Callable[[], Awaitable[object]], interpreter: Interpreter) -> Instruction:
    try:
        return succeed(await function())
    except GeneratorExit:  # The task was abandoned, and is being collected.
        raise
    except BaseException as exception:  # A task would throw `SystemExit` out of the loop, past all clean-up.
        return Effect(FAIL, interpreter.defect(exception))


def _ending(task: asyncio.Task[Instruction]) -> Instruction:
    try:
        return task.result()
    except (asyncio.CancelledError, GeneratorExit) as exception:
        return Effect(FAIL, Cause((Die(exception),)))


def _cancel(task: asyncio.Task[Instruction]) -> Instruction:
    """Cancel a task, and give the finalizer that waits for it and keeps what else went wrong."""

    def remainder() -> Instruction:
        ending = _ending(task)
        cause = without_cancellation(ending._first) if ending._op == FAIL else Cause()
        return Effect(FAIL, cause) if cause.reasons else NOTHING

    if not task.cancel():
        return remainder()
    return Effect(WAIT, lambda wait: task.add_done_callback(lambda _: wait.resume_now(remainder())))


def without_cancellation(cause: Cause[B]) -> Cause[B]:
    """Drop the `CancelledError`s from the cause of work that was indeed cancelled."""
    return Cause(
        reason
        for reason in cause.reasons
        if not (isinstance(reason, Die) and isinstance(reason.defect, asyncio.CancelledError))
    )


def blocking(function: Callable[[], B]) -> Effect[B]:
    """Call `function` on a thread of its own, with a copy of the context variables.

    An exception is a defect. Python cannot stop a thread, so interrupting the effect abandons it.
    It is a daemon and belongs to no pool: a stuck one holds up neither other work nor the process's exit.
    """
    expect_function(function, "blocking")

    def start(wait: Wait) -> None:
        work = partial(copy_context().run, _call, function, wait)
        threading.Thread(target=work, name="effect-blocking", daemon=True).start()

    return Effect(WAIT, start)


def _call(function: Callable[[], object], wait: Wait) -> None:
    try:
        value = function()
    except BaseException as exception:
        wait.interpreter.scheduler.call_soon(partial(_deliver_exception, exception, wait))
    else:
        wait.resume(succeed(value))


def _deliver_exception(exception: BaseException, wait: Wait) -> None:
    interpreter = wait.interpreter
    if interpreter.wait is not wait:
        interpreter.scheduler.report("an abandoned thread raised", Cause((Die(exception),)))
        return
    wait.resume_now(Effect(FAIL, interpreter.defect(exception)))


def yield_now() -> Effect[None]:
    """Let the asyncio loop take a turn, and with it every other fiber, task and timer that is ready."""
    return _YIELD


def _next_turn(wait: Wait) -> None:
    wait.interpreter.scheduler.loop.call_soon(wait.resume_now)


_YIELD: Effect[None] = Effect(WAIT, _next_turn)

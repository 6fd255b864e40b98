"""Lazy, typed effects on asyncio, in which every way of ending is a value."""

from effect._bridge import blocking, from_async, yield_now
from effect._cause import Cause, CauseError, Die, Fail, Interrupt, Reason
from effect._clock import Clock, current_clock, monotonic, sleep, use_clock, wall_time
from effect._concurrency import TimedOut, for_each, gather, race, timeout
from effect._constructors import Gen, Restore, from_callback, gen, interrupt, mask, never, suspend, sync
from effect._containers import from_exit, from_maybe, from_result, to_result
from effect._context_managers import using, using_async
from effect._deferred import Deferred
from effect._effect import Effect, Exit, die, fail, fail_cause, succeed
from effect._errors import attempt, attempt_async, attempt_blocking, catch_tag, unsandbox
from effect._fiber import Fiber, Spawn, fork, spawner
from effect._queue import Queue
from effect._resources import Scope, acquire_release, scoped
from effect._retry import Backoff, retry
from effect._run import run, run_sync
from effect._semaphore import Semaphore
from effect._test_clock import TestClock

__all__ = [
    "Backoff",
    "Cause",
    "CauseError",
    "Clock",
    "Deferred",
    "Die",
    "Effect",
    "Exit",
    "Fail",
    "Fiber",
    "Gen",
    "Interrupt",
    "Queue",
    "Reason",
    "Restore",
    "Scope",
    "Semaphore",
    "Spawn",
    "TestClock",
    "TimedOut",
    "acquire_release",
    "attempt",
    "attempt_async",
    "attempt_blocking",
    "blocking",
    "catch_tag",
    "current_clock",
    "die",
    "fail",
    "fail_cause",
    "for_each",
    "fork",
    "from_async",
    "from_callback",
    "from_exit",
    "from_maybe",
    "from_result",
    "gather",
    "gen",
    "interrupt",
    "mask",
    "monotonic",
    "never",
    "race",
    "retry",
    "run",
    "run_sync",
    "scoped",
    "sleep",
    "spawner",
    "succeed",
    "suspend",
    "sync",
    "timeout",
    "to_result",
    "unsandbox",
    "use_clock",
    "using",
    "using_async",
    "wall_time",
    "yield_now",
]

"""Busy runs on one loop take their slices in turn, so the loop stalls for one slice however many they are."""

from __future__ import annotations

import asyncio
from typing import Final
from weakref import WeakKeyDictionary

from effect import Effect, Semaphore, yield_now

_TURNSTILES: Final[WeakKeyDictionary[asyncio.AbstractEventLoop, Semaphore]] = WeakKeyDictionary()


def wait_in_line() -> Effect[None]:
    """Let the loop turn, after it has turned for each run that was waiting already."""
    loop = asyncio.get_running_loop()
    if loop not in _TURNSTILES:
        _TURNSTILES[loop] = Semaphore(1)
    return _TURNSTILES[loop].hold(yield_now())

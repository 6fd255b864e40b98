"""Lets a decline in one program stop the others that the model started in the same message."""

import threading
from collections import deque
from typing import Final
from weakref import WeakValueDictionary

from codemode import Outcome
from codemode.adapters.frameworks.bridge import Declined, as_declined
from effect import Deferred, Effect, race, sync

_REMEMBERED: Final = 1024


class _Step:
    def __init__(self) -> None:
        self.declined: Deferred[Declined] = Deferred()


class Steps:
    """LangGraph runs each call as a task of its own, perhaps on another thread, and shares no object."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._steps: WeakValueDictionary[str, _Step] = WeakValueDictionary()
        # A step lasts while a program runs in it. A declined one is kept for those still queued.
        self._declined: deque[_Step] = deque(maxlen=_REMEMBERED)

    def run(self, step_id: str, program: Effect[Outcome]) -> Effect[Outcome | Declined]:
        with self._lock:
            step = self._steps.setdefault(step_id, _Step())

        def announce(declined: Declined) -> None:
            if step.declined.succeed(declined):
                self._declined.append(step)

        if step.declined.done:
            return step.declined.wait()
        ending: Effect[Outcome | Declined] = race(step.declined.wait(), program)
        return ending.catch_cause(
            lambda cause: as_declined(cause).tap(lambda declined: sync(lambda: announce(declined)))
        )

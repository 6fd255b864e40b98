"""Finds the `Step` that the calls of one model message share."""

import threading
from collections import deque
from typing import Final
from weakref import WeakValueDictionary

from codemode import Outcome
from codemode.adapters.frameworks.step import Declined, Step
from effect import Effect

_REMEMBERED: Final = 1024


class Steps:
    """LangGraph runs each call as a task of its own, perhaps on another thread, and shares no object."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._steps: WeakValueDictionary[str, Step] = WeakValueDictionary()
        # A step lasts while a program runs in it. A declined one is kept for those still queued.
        self._declined: deque[Step] = deque(maxlen=_REMEMBERED)

    def run(self, step_id: str, program: Effect[Outcome]) -> Effect[Outcome | Declined]:
        with self._lock:
            step = self._steps.setdefault(step_id, Step())

        def remember(ending: Outcome | Declined) -> Outcome | Declined:
            if isinstance(ending, Declined):
                self._declined.append(step)
            return ending

        return step.run(program).map(remember)

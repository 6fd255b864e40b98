"""`ProgramBatch`: what the programs of one model message share."""

import threading
from typing import NamedTuple

from codemode import Limits, Memory
from codemode.adapters.frameworks.shelf import Drawer
from codemode.calls.invocation import enclosing
from codemode.calls.verdict import Tunnel
from codemode.execution.memory import merged
from codemode.host.job import step_scope
from effect import Semaphore
from permission import is_decline


class Stopped(NamedTuple):
    """A program that did not reach its end. `text` answers `execute`, and says what was already done."""

    text: str
    is_declined: bool = False
    """A person said no, so the framework's run must end."""


class ProgramBatch:
    """One abort scope, so that a decline is final for them all and for any retry, and one `Memory`.

    Make it inside the framework's run. Its programs may run on different threads.
    """

    def __init__(self, session: str | None, limits: Limits, memory: Drawer, *, in_turn: bool = False) -> None:
        most = 1 if in_turn else limits.max_concurrent_calls
        self.session = session
        self.abort = step_scope(session or "")
        self.slots = Semaphore(most) if most else None
        self.stopped: dict[str, Stopped] = {}
        """By the id of the model's call."""
        self._outer, self._drawer = enclosing(session), memory
        self._lock = threading.Lock()
        self._memory: Memory | None = None

    @property
    def decline(self) -> BaseException | None:
        defect = self.abort.reason.defect if isinstance(self.abort.reason, Tunnel) else None
        while isinstance(defect, BaseExceptionGroup):
            defect = next(filter(is_decline, defect.exceptions))
        return defect if isinstance(defect, BaseException) else None

    def stop(self, decline: object) -> None:
        """If another program's tool started this agent, that program stops too, whatever its session."""
        if self.decline is None:
            self.abort.tunnel(decline)
        if self._outer is not None and not self._outer.defects:
            self._outer.record(decline)

    async def recall(self) -> Memory:
        if self._memory is None:
            stored = await self._drawer.read()
            with self._lock:
                self._memory = self._memory or (Memory.from_json(stored) if stored else Memory())
        return self._memory

    async def restore(self, memory: Memory) -> None:
        """A paused program has the `Memory` that it began with, which may be all that this process has."""
        if memory != Memory() and await self._drawer.read() is None:
            await self._drawer.write(memory.to_json())

    async def remember(self, before: Memory, after: Memory) -> None:
        if after == before:
            return
        await self.recall()
        with self._lock:
            self._memory = merged(self._memory or before, before, after)
        written = None
        while written is not self._memory:  # Another program may end while this one writes.
            written = self._memory
            await self._drawer.write(written.to_json())

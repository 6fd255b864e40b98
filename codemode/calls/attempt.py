"""One run of a handler under a host's layer, which may make several in one call, or give one up."""

from __future__ import annotations

from typing import TYPE_CHECKING

from codemode.tools import Attachment
from codemode.tools.context import Requirement
from effect import Deferred

if TYPE_CHECKING:
    from codemode.calls.invocation import Invocation


class Attempt:
    """It stands for the call behind the handler's `ToolContext`, with files and checks of its own."""

    def __init__(self, call: Invocation) -> None:
        self.id, self.parent_id, self.name = call.id, call.parent_id, call.name
        self.session, self.context = call.session, call.context
        self.progress, self.waiting_for_person = call.progress, call.waiting_for_person
        self._call = call
        self.attachments: list[Attachment] = []
        self.unchecked: list[str] = []
        self.over: Deferred[None] = Deferred()

    @property
    def ended(self) -> bool:
        return self.over.done

    def end(self) -> None:
        self.over.succeed(None)
        self._call.unblock()

    def require(self, action: str, resources: tuple[str, ...]) -> Requirement:
        return self._call.require(action, resources, self)

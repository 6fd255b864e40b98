"""Where a run's requests wait: each is filed in the journal, told once, and found again after a pause."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Never

import attrs

from codemode.calls import Invocation
from codemode.data import Json, copied
from codemode.execution.journal import Journal
from codemode.host.replies import Purpose, read_filed, write_reply, write_request
from effect import Effect, fail
from permission import Answered, Asked, BlockedError, PermissionEvent, Reject, Request, Withdrawn
from permission.checks import Asker, AskFirst, Check, Earlier
from permission.requests import describe

_NOT_IDEMPOTENT = (
    "{} asks for it in the middle of its work, and is not marked as safe to start again. "
    "The host can declare the tool idempotent, or name the resource in its `resources`"
)
_NO_JOURNAL = (
    "this run keeps no journal: it passed its size limit, the store cannot hold one, "
    "or a framework's adapter was not given pause=True"
)


class Desk:
    """One for each run. A run that a tool started has that tool's call and desk as its `outer`.

    Such a run is done again from its start after a pause, with new ids. So its requests are filed at the
    outermost desk, as if the outermost call had made them with `require`.
    """

    def __init__(
        self,
        journal: Journal,
        observe: Callable[[PermissionEvent], object],
        outer: tuple[Invocation, Desk] | None = None,
        ask_first: AskFirst | None = None,
    ) -> None:
        self.journal, self._observe, self._outer, self._ask_first = journal, observe, outer, ask_first
        self._told = set(journal.past.requests)
        self._unclaimed: dict[tuple[str, Purpose], list[str]] = {}
        """The requests from before a pause that no check has recognized yet."""
        for id, filed in journal.past.requests.items():
            if filed.state != "withdrawn":
                self._unclaimed.setdefault((filed.call_id, filed.request["purpose"]), []).append(id)

    def asker(self, invocation: Invocation, purpose: Purpose) -> Asker:
        return Asker(
            invocation.session or invocation.id,
            invocation.context,
            partial(self._hear, invocation, purpose),
            invocation.record,
            partial(self._defer, invocation, purpose),
            partial(self._recall, invocation, purpose),
            None if purpose == "question" else self._ask_first,
            copied,
        )

    def shown_before(self, invocation: Invocation, purpose: Purpose) -> list[Json]:
        """The inputs of the requests that this call made before a pause."""
        desk, anchor, purpose = self._filing(invocation, purpose)
        return [
            desk.journal.requests[id].request["input"] for id in desk._unclaimed.get((anchor.id, purpose), ())
        ]

    def settle(self, event: Answered | Withdrawn) -> None:
        """Journal and tell a request's one ending."""
        id = event.request.id
        if not self.journal.requests[id].is_waiting:
            return
        if isinstance(event, Withdrawn):
            self.journal.move(id, "withdrawn")
        else:
            self.journal.move(id, "declined" if event.declines else "answered", write_reply(event))
        if id in self._told:
            self._observe(_to_show(event))

    def _filing(self, invocation: Invocation, purpose: Purpose) -> tuple[Desk, Invocation, Purpose]:
        """Where a request is filed, under which call, and as what."""
        if self._outer is None:
            return self, invocation, purpose
        call, desk = self._outer
        return desk._filing(call, "require" if purpose == "call" else purpose)

    def _tell(self, request: Request) -> None:
        if request.id not in self._told:
            self._told.add(request.id)
            self._observe(Asked(attrs.evolve(request, input=copied(request.input))))  # `ask` has its own.

    def _hear(self, invocation: Invocation, purpose: Purpose, event: PermissionEvent) -> None:
        desk, anchor, purpose = self._filing(invocation, purpose)
        filed = attrs.evolve(event.request, call_id=anchor.id)
        if isinstance(event, Asked):
            desk.journal.file(filed.id, anchor.id, write_request(filed, purpose))
            self._tell(event.request)
            invocation.hold("person", True)
            return
        invocation.hold("person", False)
        if isinstance(event, Answered) or not anchor.is_suspended:  # A pause withdraws nothing.
            desk.settle(attrs.evolve(event, request=filed))
            if desk is not self:
                self._observe(_to_show(event))

    def _recall(self, invocation: Invocation, purpose: Purpose, check: Check) -> Earlier | None:
        desk, anchor, purpose = self._filing(invocation, purpose)
        unclaimed = desk._unclaimed.get((anchor.id, purpose), [])
        for id in [*unclaimed]:
            earlier = read_filed(desk.journal.requests[id], invocation.context)
            was, answered = earlier.request, earlier.answered
            is_same = (was.action, was.resources, was.input) == (check.action, check.resources, check.input)
            if is_same or purpose == "call":
                unclaimed.remove(id)
                # A yes holds for what was shown. A no holds for its call, however the tool has changed.
                if is_same or (answered and isinstance(answered.reply, Reject)):
                    if answered is None:
                        invocation.hold("person", True)
                    return earlier
                desk.settle(Withdrawn(was))
        return None

    def _defer(
        self, invocation: Invocation, purpose: Purpose, request: Request
    ) -> Effect[Never, BlockedError]:
        desk, anchor, _ = self._filing(invocation, purpose)
        subject = describe(request.action, request.resources)

        def block(why: str) -> Effect[Never, BlockedError]:
            return fail(BlockedError(f"Permission denied: {subject} cannot wait for later, since {why}."))

        for running in self._running(invocation, purpose):
            if not (running.tool.idempotent or running.may_restart):
                return block(_NOT_IDEMPOTENT.format(running.name))
        if not desk.journal.is_kept or anchor.ended:
            return block(_NO_JOURNAL)
        if desk.journal.requests[request.id].state == "asked":
            desk.journal.move(request.id, "deferred")
            desk._tell(attrs.evolve(request, call_id=anchor.id))
        return invocation.held("later", desk.journal.dropped.wait()).then(block(_NO_JOURNAL))

    def _running(self, invocation: Invocation, purpose: Purpose) -> list[Invocation]:
        """The calls whose handlers a pause here would cut off."""
        beyond = [] if self._outer is None else self._outer[1]._running(self._outer[0], "require")
        return beyond if purpose == "call" else [invocation, *beyond]


def _to_show(event: Answered | Withdrawn) -> Answered | Withdrawn:
    """With a copy of the reply, since the call has yet to read a person's edit from it."""
    return attrs.evolve(event, reply=attrs.evolve(event.reply)) if isinstance(event, Answered) else event

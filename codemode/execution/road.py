"""The road of one run's calls, from a name and some JSON to a verdict that is journaled and told.

replayed → admitted → counted → permitted → slotted → begun → the host's layers → contract → handler
"""

from __future__ import annotations

import math
from collections import OrderedDict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Final, NamedTuple, Protocol, assert_never

from codemode.calls import Account, Call, CallScope, Invocation
from codemode.calls.account import Deed, brief, spell
from codemode.calls.events import CallEnded, CallStarted, Status
from codemode.calls.handlers import invoke
from codemode.calls.layers import Contract, Dispatch, Layer, compose
from codemode.calls.verdict import (
    Aborted,
    Failed,
    Hidden,
    Ok,
    Tunnel,
    Verdict,
    Visible,
    Waiting,
    error_of,
    whole_cause,
)
from codemode.data import Json, copied, pack
from codemode.execution.journal import Ending, Journal
from codemode.execution.limits import Limits, too_many_calls
from codemode.execution.outcome import CallRecord
from codemode.tools import Attachment, Catalog, Tool, ToolError
from codemode.tools.definition import Accepted
from codemode.tools.errors import Refused
from codemode.tools.unknown import unknown_tool
from effect import Deferred, Effect, Semaphore, fail, succeed, suspend, sync

SEARCH: Final = ""
"""The name under which a search is counted. No tool has it."""

_CUT_OFF: Final = (
    "The host stopped while this call was running. It may have taken effect, so it was not run again."
)
_TOO_MANY_FILES: Final = "Some files that tools attached were left out, since together they are too large."
_BARE_OK: Final = Ending("ok")
_GO: Final = succeed(None)


class CallWatch(Protocol):
    """Sees each call that takes the road, refused or not, and none that is replayed. It never raises."""

    def entered(self, invocation: Invocation, tool: Tool | None, sent: Json) -> None:
        """Told in the call's fiber. Context variables that it sets reach the handler."""

    def settled(self, invocation: Invocation, verdict: Verdict) -> None:
        """Also told of a search, and of a call that was dropped before it could enter."""


class Runtime(NamedTuple):
    """Everything that a host decides about a run. `outer` is the call whose tool started it."""

    catalog: Catalog
    limits: Limits
    scope: CallScope
    journal: Journal
    account: Account
    contract: Contract = Contract()
    permitted: Sequence[Layer] = ()
    around: Sequence[Layer] = ()
    slots: Semaphore | None = None
    outer: Invocation | None = None
    watch: CallWatch | None = None


class Road:
    """It goes on from the journal's past, so limits, records and events all continue across a pause."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._scope, self._journal = runtime, runtime.scope, runtime.journal
        self._watch, past = runtime.watch, self._journal.past
        self._admitted, self._endings = dict(past.admitted), dict(past.endings)
        self._deeds = runtime.account.deeds
        self._cut_off = past.deeds
        self._attached_bytes = sum(
            len(file.data) for each in past.endings.values() for file in each.attachments
        )
        self._line: OrderedDict[Invocation, Deferred[None] | None] = OrderedDict()
        most = runtime.limits.max_concurrent_calls
        slots = runtime.slots or (Semaphore(most) if most else None)
        layers: list[Layer] = [
            *runtime.permitted,
            *([partial(_slotted, slots)] if slots else []),
            self._begun,
            *runtime.around,
        ]
        self._dispatch = compose(layers, runtime.contract(invoke))

    def enter(self, path: Sequence[str], sent: Json, invocation: Invocation) -> Effect[Json, ToolError]:
        """Inputs are checked one at a time, so calls start in the program's order, whatever their sizes."""
        invocation.enter()
        tool = self._runtime.catalog.get(path)
        if self._watch is not None:
            self._watch.entered(invocation, tool, sent)
        if invocation.id in self._cut_off and not (tool and tool.idempotent):
            return fail(ToolError(_CUT_OFF))
        if tool is None:
            return fail(Refused(unknown_tool(self._runtime.catalog, path)))
        turn = self._line[invocation] = Deferred() if self._line else None
        admitted = tool.admit(sent) if turn is None else turn.wait().then(tool.admit(sent))
        return admitted.bind(partial(self._announce, tool, sent, invocation))

    def count(self, id: str, name: str) -> Effect[None, Refused]:
        """Only a call that could run counts against the limit, and only once."""
        if id not in self._admitted:
            if (most := self._runtime.limits.max_tool_calls) is not None and len(self._admitted) >= most:
                return fail(Refused(too_many_calls(most)))
            self._admitted[id] = name
            self._journal.write("admitted", id, name)
        return _GO

    def settle(self, invocation: Invocation, verdict: Verdict) -> None:
        """Write the ending down before anyone has it, since the program may change an output in place."""
        id = invocation.id
        if self._watch is not None:
            self._watch.settled(invocation, verdict)
        if self._line:
            self._leave_line(invocation)
        if invocation.may_restart or not (invocation.has_begun or id in self._cut_off):
            self._unbegin(id)
        elif not invocation.has_begun and not (deed := self._cut_off[id]).read_only:
            invocation.notes.append(f"{deed.name}({spell(deed.input)}) had begun, and may have taken effect.")
        match verdict:
            case Waiting():
                pass
            case Ok(output):
                files = self._attach(invocation) if invocation.attachments else ()
                notes = invocation.notes
                ending = Ending("ok", None, files, (*notes,)) if files or notes else _BARE_OK
                self._close(id, invocation.parent_id, ending, None, self._pack(output))
            case Visible() | Hidden() | Tunnel() | Aborted():
                ending = Ending(_status(verdict), error_of(verdict), notes=(*invocation.notes,))
                self._close(id, invocation.parent_id, ending, verdict)
            case _:
                assert_never(verdict)

    def close_the_rest(self, parent_id: str | None, verdict_on: Callable[[str], Failed]) -> None:
        """End the calls that started before a pause, and that this process never got as far as."""
        for id in [id for id in self._admitted if id not in self._endings]:
            verdict = verdict_on(id)
            self._close(id, parent_id, Ending(_status(verdict)), verdict)

    def release(self) -> None:
        """The layers refer back to the road, which would keep the journal until the next collection."""
        del self._dispatch

    def records(self) -> list[CallRecord]:
        """In order of starting."""
        return [
            CallRecord(name, self._endings[id].status)
            for id, name in self._admitted.items()
            if name and id in self._endings
        ]

    def extras(self) -> tuple[list[Attachment], list[str]]:
        """The files and the words that calls left for the model."""
        endings = [self._endings[id] for id in self._admitted if id in self._endings]
        files = [file for each in endings for file in each.attachments]
        return files, [note for each in endings for note in each.notes]

    def _announce(
        self, tool: Tool, sent: Json, invocation: Invocation, accepted: Accepted
    ) -> Effect[Json, ToolError]:
        id, scope = invocation.id, self._scope
        self._leave_line(invocation)
        is_new = id not in self._admitted
        if (counted := self.count(id, tool.path)) is not _GO:
            return counted
        if is_new and scope.observe is not None:
            shown = copied(accepted.input)  # A copy, since the rules have yet to read it.
            scope.observe(
                CallStarted(
                    id, invocation.parent_id, tool.path, shown, session=scope.session, context=scope.context
                )
            )
        return self._dispatch(Call(tool, accepted, sent), invocation)

    def _leave_line(self, invocation: Invocation) -> None:
        self._line.pop(invocation, None)
        if self._line and (turn := next(iter(self._line.values()))) is not None:
            turn.succeed(None)

    def _attach(self, invocation: Invocation) -> tuple[Attachment, ...]:
        """A run holds its files to the end, so they have a share of its memory. The first always fits."""
        room, kept = (self._runtime.limits.max_memory_bytes or math.inf) / 4, []
        for file in invocation.attachments:
            if self._attached_bytes and self._attached_bytes + len(file.data) > room:
                invocation.notes.append(_TOO_MANY_FILES)
            else:
                self._attached_bytes += len(file.data)
                kept.append(file)
        return tuple(kept)

    def _pack(self, output: Json) -> bytes:
        if not self._journal.is_kept and self._scope.observe is None:
            return b""
        try:
            return pack(output)
        except ValueError:  # An integer of thousands of digits.
            self._journal.drop("a tool's output cannot be written as JSON")
            return b"null"

    def _begun(self, inner: Dispatch) -> Dispatch:
        begin = self._begin

        def dispatch(call: Call, invocation: Invocation) -> Effect[Json, ToolError]:
            invocation.begin_as = begin
            begin(invocation, call)
            if self._journal.recorder is None:
                return inner(call, invocation)
            stored = self._journal.flush(durable=not call.tool.idempotent)
            # No program may catch a store's failure, and go on unrecorded.
            stored = stored.tap_cause(lambda cause: sync(lambda: self._scope.abort.close(Aborted(cause))))
            return stored.bind(lambda _: inner(call, invocation))

        return dispatch

    def _begin(self, invocation: Invocation, call: Call) -> None:
        tool, invocation.call = call.tool, call
        deed = Deed(tool.path, None if tool.read_only else brief(call.accepted.input), tool.read_only)
        self._deeds[invocation.id] = deed
        if self._journal.is_kept:
            self._journal.write("began", invocation.id, deed.name, deed.input, deed.read_only)

    def _unbegin(self, id: str) -> None:
        if self._deeds.pop(id, None):
            self._journal.write("unbegun", id)

    def _close(
        self, id: str, parent_id: str | None, ending: Ending, failed: Failed | None, packed: bytes = b"null"
    ) -> None:
        self._journal.end(id, ending, packed)
        self._endings[id] = ending
        if (deed := self._deeds.get(id)) is not None:
            self._deeds[id] = Deed(deed.name, deed.input, deed.read_only, ending.status)
        scope = self._scope
        if scope.observe is not None and (name := self._admitted.get(id)):
            scope.observe(
                CallEnded(
                    id,
                    parent_id,
                    name,
                    ending.status,
                    error=ending.error,
                    cause=failed and whole_cause(failed),
                    attachments=ending.attachments,
                    verdict=failed,
                    packed=None if failed else packed,
                    session=scope.session,
                    context=scope.context,
                )
            )


def _status(verdict: Failed) -> Status:
    return "interrupted" if isinstance(verdict, Aborted) else "failed"


def _slotted(slots: Semaphore, inner: Dispatch) -> Dispatch:
    """After the permission, so that a call which waits for a person holds up no other."""

    def dispatch(call: Call, invocation: Invocation) -> Effect[Json, ToolError]:
        def begin() -> Effect[Json, ToolError]:
            invocation.hold("slot", False)
            return inner(call, invocation)

        invocation.hold("slot", True)
        return slots.hold(suspend(begin))

    return dispatch

"""The permission layer of a run's calls: what is checked for each, and what a person's reply makes of it."""

import json
from collections.abc import Callable, Mapping
from functools import partial
from itertools import chain
from operator import attrgetter
from typing import Final, NamedTuple, TypeAlias

from codemode import CallEvent
from codemode.calls import Call, Invocation
from codemode.calls.account import brief, spell
from codemode.calls.layers import Dispatch, as_tool_error
from codemode.data import Json
from codemode.host.desk import Desk
from codemode.host.replies import Purpose
from codemode.host.resources import Resources, Touch, action_of, has_resources, touches
from codemode.tools import ToolError
from codemode.tools.definition import Accepted
from effect import Effect, Gen, fail, gen, interrupt, succeed, suspend, sync, yield_now
from effect.slices import collect
from permission import BlockedError, CorrectedError, Later, PermissionEvent, Permissions, Reply, Request
from permission.checks import ABORT, Check
from permission.permissions import Refusal, correction, distinct
from permission.requests import ANY, edit_in
from permission.rules import EXECUTE, QUESTION

HostEvent: TypeAlias = CallEvent | PermissionEvent
Approved: TypeAlias = Effect[Call, Refusal | ToolError]

_INVALID_EDIT: Final = "Use another input. The one that they wrote is not valid, so ask them."
_MANY_RESOURCES: Final = 1000
_MAX_DEPTH: Final = 32


class Gatekeeper(NamedTuple):
    """One for each run. `problems` are the actions with a rule that could never match, which are blocked."""

    permissions: Permissions
    resources: Mapping[str, Resources]
    problems: Mapping[str, str]
    desk: Desk
    needs_approval: Callable[[Call, Invocation], bool] | None = None

    def permitted(self, inner: Dispatch) -> Dispatch:
        def dispatch(call: Call, invocation: Invocation) -> Effect[Json, ToolError]:
            ABORT.set(invocation.record)
            if self.problems and (problem := self.problems.get(action_of(call.tool))):
                return fail(as_tool_error(BlockedError(f"Permission denied: {problem}")))
            if self.desk.journal.past.requests:
                approved = self._as_shown(call, invocation).bind(partial(self._approve, invocation, "call"))
            else:
                approved = self._approve(invocation, "call", call)
            return approved.map_error(as_tool_error).bind(lambda call: inner(call, invocation))

        return dispatch

    def require(
        self, invocation: Invocation, action: str, resources: tuple[str, ...]
    ) -> Effect[None, Refusal]:
        is_named = action == QUESTION
        check = Check(action, distinct(resources), invocation.id, invocation.input, only_if_named=is_named)
        return self.check(invocation, "require", check).bind(partial(_unedited, invocation))

    def approve(self, invocation: Invocation) -> Approved:
        """Put a call that has begun to a person, even where a rule allows it. They may edit it."""
        return self._approve(invocation, "require", invocation.call)

    def admit_program(self, input: Json, invocation: Invocation) -> Effect[Json, ToolError]:
        """The check on `execute` itself. It gives the input, which a person may have edited."""
        check = Check(EXECUTE, (ANY,), invocation.id, input, only_if_named=True)

        def follow(reply: Reply | None) -> Effect[Json, BlockedError]:
            if (edit := edit_in(reply)) is None:
                return succeed(input)
            return self._deny(invocation, check._replace(input=edit)).map(lambda _: edit)

        return self.check(invocation, "call", check).bind(follow).map_error(as_tool_error)

    def check(self, invocation: Invocation, purpose: Purpose, check: Check) -> Effect[Reply | None, Refusal]:
        """A reply is stored before it acts. Before a call, the write of its beginning sees to that."""
        if purpose == "call" and invocation.abort.is_halted:
            return interrupt()
        asker, journal = self.desk.asker(invocation, purpose), self.desk.journal
        checked = self.permissions.check(check, asker, ask=_put_off if purpose == "question" else None)
        if purpose == "call" or journal.recorder is None:
            return checked
        return checked.tap(lambda reply: journal.flush(durable=True) if reply else succeed(None))

    def _approve(self, invocation: Invocation, purpose: Purpose, call: Call) -> Approved:
        def follow(reply: Reply | None) -> Approved:
            invocation.is_approved = reply is not None
            if (edit := edit_in(reply)) is not None and _differ(edit, call.accepted.input):
                return self._edit(call, invocation, edit)
            return succeed(call)

        must_ask = purpose != "call" or bool(self.needs_approval and self.needs_approval(call, invocation))
        return (
            self._check_of(call, invocation, must_ask)
            .bind(partial(self.check, invocation, purpose))
            .bind(follow)
        )

    def _edit(self, call: Call, invocation: Invocation, input: Json) -> Approved:
        """A person's own input is validated as the model's was, and needs no second yes."""
        note = f"The user changed the input of {call.tool.path}"

        def take(accepted: Accepted) -> Call:
            invocation.notes.append(f"{note} to {spell(brief(accepted.input))}.")  # It has secrets masked.
            return Call(call.tool, accepted, input)

        def refuse(_: object) -> Effect[None]:
            return sync(lambda: invocation.notes.append(f"{note} to one that is not valid."))

        edited = call.tool.admit(input).tap_cause(refuse).map(take)
        return edited.tap(lambda call: self._check_of(call, invocation).bind(partial(self._deny, invocation)))

    def _deny(self, invocation: Invocation, check: Check) -> Effect[None, BlockedError]:
        return self.permissions.check_denials(check, self.desk.asker(invocation, "call"))

    def _as_shown(self, call: Call, invocation: Invocation) -> Effect[Call]:
        """A yes covers the input that was shown. A default may differ now, as a new UUID does."""
        match self.desk.shown_before(invocation, "call"):
            case [*_, shown] if shown != call.accepted.input:
                # What was sent comes first: a secret is shown masked, and a validator may change a value.
                return _readmit(call, shown, [_over(shown, call.sent, _MAX_DEPTH), shown])
            case _:
                return succeed(call)

    def _check_of(self, call: Call, invocation: Invocation, must_ask: bool = False) -> Effect[Check]:
        tool, input, action = call.tool, call.accepted.input, action_of(call.tool)
        check = Check(action, (ANY,), invocation.id, input, (), action == QUESTION, must_ask, tool.read_only)
        if (tool.resources is None and not self.resources) or not has_resources(tool, self.resources):
            return succeed(check)
        # A function of the input may count on a default, and need not cope with another spelling.
        sent = _over(input, call.sent, 1)
        spelled = collect(touches(tool, sent, self.resources) if sent != input else ())
        spelled = spelled.catch_defect(lambda _: succeed([])) if callable(tool.resources) else spelled
        found = collect(touches(tool, input, self.resources))
        return found.bind(lambda found: spelled.bind(partial(_touching, check, found)))


@gen
def _touching(check: Check, found: list[Touch], as_sent: list[Touch]) -> Gen[Check]:
    """Each pass is one native step, so with many resources the loop gets a turn between them."""
    turn = yield_now() if len(found) > _MANY_RESOURCES else succeed(None)
    resources = distinct(map(attrgetter("resource"), filter(attrgetter("needs_allowing"), found)))
    yield from turn
    spellings = set(chain(map(attrgetter("written"), found + as_sent), map(attrgetter("resource"), as_sent)))
    yield from turn
    spellings.difference_update(resources)
    is_doubtful = not all(map(attrgetter("is_certain"), found))
    yield from turn
    return check._replace(resources=resources, spellings=(*spellings,), is_doubtful=is_doubtful)


def _unedited(invocation: Invocation, reply: Reply | None) -> Effect[None, CorrectedError]:
    """An edit that comes too late is feedback. The model reads it as the tool spells it, with no secret."""
    if (edit := edit_in(reply)) is None:
        return succeed(None)
    admitted = invocation.tool.admit(edit).map_error(lambda _: CorrectedError(_INVALID_EDIT))
    return admitted.bind(lambda accepted: fail(correction(accepted.input)))


def _differ(one: Json, other: Json) -> bool:
    """As JSON, in which `false` is not 0."""
    return json.dumps(one, sort_keys=True) != json.dumps(other, sort_keys=True)


def _over(filled: Json, sent: Json, depth: int) -> Json:
    """What was sent, with the defaults that `filled` has for the rest."""
    if isinstance(filled, dict) and isinstance(sent, dict) and depth:
        return filled | {key: _over(filled.get(key), each, depth - 1) for key, each in sent.items()}
    if isinstance(filled, list) and isinstance(sent, list) and len(filled) == len(sent) and depth > 1:
        return [_over(*pair, depth - 1) for pair in zip(filled, sent, strict=True)]
    return sent


def _readmit(call: Call, shown: Json, inputs: list[Json]) -> Effect[Call]:
    """The call with the first of these inputs that comes out as `shown`, or else as it is."""
    if not inputs:
        return succeed(call)
    rest = suspend(lambda: _readmit(call, shown, inputs[1:]))
    admitted = call.tool.admit(inputs[0]).catch(lambda _: succeed(call.accepted))
    return admitted.bind(
        lambda again: succeed(call._replace(accepted=again)) if again.input == shown else rest
    )


async def _put_off(_: Request) -> Later:
    """The question's own `answer` has said so already."""
    return Later()

"""`Permissions`: decide by the rules, and ask a person where they say so."""

import json
import math
import secrets
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Final, TypeAlias

import attrs

from effect import (
    Effect,
    acquire_release,
    attempt_async,
    current_clock,
    die,
    fail,
    race,
    succeed,
    suspend,
    sync,
)
from effect.observers import notify
from permission.checks import ABORT, ALLOWED, Asker, Check, Earlier, Finding, weigh
from permission.docket import Docket, Pending
from permission.errors import BlockedError, CorrectedError
from permission.inbox import Inbox
from permission.prompts import Ask, call_ask, cannot_pause, expiry, hear_first, nobody_to_ask
from permission.requests import (
    ANY,
    LOG,
    Asked,
    Grant,
    PermissionEvent,
    Reject,
    Reply,
    Request,
    Withdrawn,
    describe,
    edit_in,
)
from permission.rules import Rule, hidden_rules
from permission.turns import Turns

Refusal: TypeAlias = BlockedError | CorrectedError

_NO_REPLY_NEEDED: Final = succeed(None)


class Permissions:
    """Rules, a way to ask, and what each session has granted. One serves every user of a host.

    `ask` is an `Inbox`, or an async function from a request to a reply or `Later()`, which raises
    `BlockedError` if it cannot reach this request's person. A request that has waited for
    `expire_ms` is declined.
    """

    def __init__(
        self, rules: Iterable[Rule] = (), *, ask: Ask | Inbox | None = None, expire_ms: float | None = None
    ) -> None:
        self._rules = tuple(rules)
        for rule in self._rules:
            if not isinstance(rule, Rule):
                raise TypeError(f"Each rule must be a Rule(action, resource, effect), not {rule!r}")
        if not (ask is None or isinstance(ask, Inbox) or callable(ask)):
            raise TypeError(f"ask must be an async function of a Request, or an Inbox, not {ask!r}")
        if expire_ms is not None and not (type(expire_ms) in (int, float) and 0 < expire_ms < math.inf):
            raise ValueError(f"expire_ms must be a positive number or None, not {expire_ms!r}")
        for rule, later in hidden_rules(self._rules):
            LOG.warning("%s never applies: the later %s hides it, since the last match wins.", rule, later)
        self.ask = ask
        self.docket = Docket()
        self._expire_ms = expire_ms
        self._turns = Turns()

    @property
    def rules(self) -> tuple[Rule, ...]:
        return self._rules

    def require(
        self,
        action: str,
        resources: Iterable[str] = (ANY,),
        *,
        session: str | None = None,
        call_id: str | None = None,
        input: object = None,
        context: object = None,
        observe: Callable[[PermissionEvent], object] | None = None,
        only_if_named: bool = False,
        needs_approval: bool = False,
    ) -> Effect[None, Refusal]:
        """Succeed if the action may go ahead. It dies with `DeclinedError` if a person says no.

        With no `session` the request is a session of its own. `observe` hears of it if it has to wait.
        With `only_if_named`, the action is allowed unless a rule spells out its name.
        With `needs_approval`, what a rule would allow is asked all the same.
        """
        check = Check(action, distinct(resources), call_id, input, (), only_if_named, needs_approval)

        def begin() -> Effect[Reply | None, Refusal]:
            if session is not None:
                return self.check(check, Asker(session, context, observe, ABORT.get()))
            own = _new_id()
            asking = self.check(check, Asker(own, context, observe, ABORT.get()))
            return asking.ensuring(sync(lambda: self.docket.forget(own, revoke=False)))

        return suspend(begin).bind(unedited)

    def check(self, check: Check, asker: Asker, *, ask: Ask | None = None) -> Effect[Reply | None, Refusal]:
        """Decide, and give the yes if one was needed. `ask` stands in for the host's own."""

        def decide(finding: Finding) -> Effect[Reply | None, Refusal]:
            if finding.denied:
                return fail(_denial(check, finding))
            earlier = asker.recall and asker.recall(check)
            if earlier and earlier.answered:
                return _follow(earlier.answered.reply)
            if finding is ALLOWED and not earlier:
                return _NO_REPLY_NEEDED

            def is_covered(grants: frozenset[Grant]) -> bool:
                return not check.is_question and finding.is_granted(check.action, grants)

            if not earlier and is_covered(self.docket.grants(asker.session)):
                return _NO_REPLY_NEEDED
            request = (
                attrs.evolve(earlier.request, context=asker.context)
                if earlier
                else self._request(check, asker)
            )
            return self._put(
                Pending(self.docket, request, is_covered, asker.abort), asker, earlier, ask or self.ask
            )

        return self._weigh(check, asker).bind(decide)

    def check_denials(self, check: Check, asker: Asker) -> Effect[None, BlockedError]:
        """For an input that a person wrote: it needs no second yes, and a `deny` still holds."""
        found = self._weigh(check, asker)
        return found.bind(
            lambda finding: fail(_denial(check, finding)) if finding.denied else _NO_REPLY_NEEDED
        )

    def grants(self, session: str) -> tuple[Grant, ...]:
        """What the session's `Always()` replies have granted: pairs of strings, which JSON can hold."""
        return tuple(sorted(self.docket.grants(session)))

    def grant(self, session: str, grants: Iterable[Sequence[str]]) -> None:
        """Give a session grants, such as those that `grants` gave for an earlier one."""
        self.docket.grant(session, [_as_grant(pair) for pair in grants])

    def reconcile(self, session: str, stored: Iterable[Sequence[str]]) -> tuple[Grant, ...]:
        """Take the grants that a store holds, with what was granted or forgotten here since the last time.

        Gives what the store should hold now.
        """
        return tuple(sorted(self.docket.reconcile(session, frozenset(map(_as_grant, stored)))))

    def forget(self, session: str) -> None:
        """End a session: drop its grants, stored ones too, and decline its waiting requests."""
        self.docket.forget(session, revoke=True, at=current_clock().wall_time())

    def close(self) -> None:
        """Decline every waiting request, and every later one that would have to ask."""
        self.docket.close()

    def _weigh(self, check: Check, asker: Asker) -> Effect[Finding]:
        return weigh(self._rules, check, partial(self._request, check, asker))

    def _request(self, check: Check, asker: Asker) -> Request:
        expires_at = self._expire_ms and current_clock().wall_time() + self._expire_ms / 1000
        shown = asker.copy(check.input)
        return Request(
            _new_id(),
            asker.session,
            check.action,
            check.resources,
            check.call_id,
            shown,
            asker.context,
            expires_at=expires_at,
            read_only=check.read_only,
            is_question=check.is_question,
        )

    def _put(
        self, pending: Pending, asker: Asker, earlier: Earlier | None, ask: Ask | Inbox | None
    ) -> Effect[Reply, Refusal]:
        request = pending.request
        if earlier and earlier.is_deferred:
            prompt: Effect[object, BlockedError] = succeed(None)
        elif asker.ask_first is not None:
            prompt = attempt_async(partial(hear_first, pending, asker.ask_first), BlockedError).bind(
                lambda is_heard: succeed(None) if is_heard else self._show(pending, ask)
            )
        elif ask is None:
            return nobody_to_ask(request)
        else:
            prompt = self._show(pending, ask)

        def wait(_: Pending) -> Effect[object, BlockedError]:
            if not earlier:
                notify(LOG, asker.observe, Asked(request))
            settled = pending.settled.wait()
            put_off = suspend(lambda: settled if pending.answered else (asker.defer or cannot_pause)(request))
            return race(settled, prompt.then(put_off), *expiry(pending))

        def release(_: Pending, _exit: object) -> Effect[None]:
            """A decline is raised here, in the finalizer, so that no interruption beside it can lose it."""
            self.docket.release(pending)
            notify(LOG, asker.observe, pending.answered or Withdrawn(request))
            return succeed(None) if pending.decline is None else die(pending.decline)

        def follow(_: object) -> Effect[Reply, CorrectedError]:
            assert pending.answered is not None
            return _follow(pending.answered.reply)

        return acquire_release(sync(lambda: self.docket.open(pending)), wait, release).bind(follow)

    def _show(self, pending: Pending, ask: Ask | Inbox | None) -> Effect[object, BlockedError]:
        if ask is None:
            return nobody_to_ask(pending.request)
        if isinstance(ask, Inbox):
            return ask._show(pending)
        return self._turns.take(pending.request.session, suspend(lambda: call_ask(pending, ask)))


def unedited(reply: Reply | None) -> Effect[None, CorrectedError]:
    """Where the input can no longer be changed, a yes to another input is no yes to this one."""
    return _NO_REPLY_NEEDED if (edit := edit_in(reply)) is None else fail(correction(edit))


def correction(input: object) -> CorrectedError:
    return CorrectedError(f"Use this input in its place: {json.dumps(input)}")


def distinct(resources: Iterable[str]) -> tuple[str, ...]:
    listed = [resources] if isinstance(resources, str) else list(resources)
    if not all(issubclass(kind, str) for kind in set(map(type, listed))):
        raise TypeError(f"Resources must be strings, not {listed!r}")
    # Naming no resource must not slip past a rule about all of them.
    return tuple(dict.fromkeys(listed)) or (ANY,)


def _follow(reply: Reply) -> Effect[Reply, CorrectedError]:
    return fail(CorrectedError(reply.feedback or "No.")) if isinstance(reply, Reject) else succeed(reply)


def _denial(check: Check, finding: Finding) -> BlockedError:
    if finding.is_too_long:
        return BlockedError(f"Permission denied: a resource of {check.action} is too long to be checked")
    return BlockedError(f"Permission denied: a rule blocks {describe(check.action, finding.denied)}")


def _new_id() -> str:
    return f"per_{secrets.token_hex(12)}"


def _as_grant(pair: object) -> Grant:
    match pair:
        case (str(action), str(resource)):
            return Grant(action, resource)
        case _:
            raise TypeError(f"A grant must be a pair of an action and a resource, not {pair!r}")

"""`Permissions`: decide by the rules, and ask a person where they say so."""

import logging
import math
import secrets
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import TypeAlias, assert_never

from effect import Effect, acquire_release, attempt_async, die, fail, race, sleep, succeed, suspend, sync
from permission.errors import BlockedError, CorrectedError, DeclinedError
from permission.inbox import Inbox
from permission.ledger import Ledger, Pending
from permission.requests import (
    DECLINE,
    Answered,
    Asked,
    PermissionEvent,
    Reject,
    Reply,
    Request,
    Withdrawn,
    checked_reply,
    describe,
)
from permission.rules import ANY, Grant, Rule, at_least_asking, decide, naming, verdict_on
from permission.turns import Turns

Ask: TypeAlias = Callable[[Request], Awaitable[Reply]]
Observer: TypeAlias = Callable[[PermissionEvent], object]

logger = logging.getLogger("codemode.permission")


class Permissions:
    """Rules, a way to ask, and what each session has granted. One serves every user of a host.

    `ask` is an `Inbox`, or an async function from a request to a reply, which raises `BlockedError` if it
    cannot reach this request's person. A request that has waited for `expire_ms` is declined.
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
        self._ask = ask
        self._expire_ms = expire_ms
        self._ledger = Ledger()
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
        observe: Observer | None = None,
        only_if_named: bool = False,
        needs_approval: bool = False,
    ) -> Effect[None, BlockedError | CorrectedError]:
        """Succeed if the action may go ahead. It dies with `DeclinedError` if a person says no.

        With no `session` the request is a session of its own. `observe` hears of it if it has to wait.
        With `only_if_named`, the action is allowed unless a rule spells out its name.
        With `needs_approval`, what a rule would allow is asked all the same.
        """
        wanted = _distinct(resources)
        rules = naming(self._rules, action) if only_if_named else self._rules
        if needs_approval:
            rules = at_least_asking(rules)

        def check() -> Effect[None, BlockedError | CorrectedError]:
            verdict = decide(rules, action, wanted, () if session is None else self._ledger.grants(session))
            match verdict:
                case "allow":
                    return succeed(None)
                case "deny":
                    denied = tuple(one for one in wanted if verdict_on(rules, action, one) == "deny")
                    return fail(BlockedError(f"Permission denied: a rule blocks {describe(action, denied)}"))
                case "ask":
                    id = f"per_{secrets.token_hex(12)}"
                    request = Request(
                        id, id if session is None else session, action, wanted, call_id, input, context
                    )
                    asking = self._put(request, rules, observe or (lambda _: None))
                    return asking.ensuring(sync(lambda: self.forget(id))) if session is None else asking
                case _:
                    assert_never(verdict)

        return suspend(check)

    def grants(self, session: str) -> tuple[Grant, ...]:
        """What the session's `Always()` replies have granted: pairs of strings, which JSON can hold."""
        return tuple(sorted(self._ledger.grants(session)))

    def grant(self, session: str, grants: Iterable[Sequence[str]]) -> None:
        """Give a session grants, such as those that `grants` gave for an earlier one."""
        self._ledger.grant(session, [_as_grant(pair) for pair in grants])

    def forget(self, session: str) -> None:
        """End a session: drop its grants, and decline its waiting requests."""
        self._ledger.forget(session)

    def close(self) -> None:
        """Decline every waiting request, and every later one that would have to ask."""
        self._ledger.close()

    def on_decline(self, witness: Callable[[DeclinedError], object]) -> None:
        """Show `witness` each decline the moment it is given, in the declined caller's context."""
        self._ledger.add_witness(witness)

    def _put(
        self, request: Request, rules: Sequence[Rule], observe: Observer
    ) -> Effect[None, BlockedError | CorrectedError]:
        if (ask := self._ask) is None:
            subject = describe(request.action, request.resources)
            logger.warning("Blocked %s: it needs approval, and Permissions was given no ask=", subject)
            return fail(BlockedError(f"Permission denied: {subject} needs approval, and nobody can be asked"))
        return acquire_release(
            sync(lambda: self._ledger.open(request, rules)),
            lambda pending: sync(lambda: observe(Asked(request))).then(self._wait(pending, ask)),
            lambda pending, _exit: self._release(pending, observe),
        ).bind(_follow_feedback)

    def _wait(self, pending: Pending, ask: Ask | Inbox) -> Effect[Pending, BlockedError]:
        waiting: Effect[object, BlockedError]
        if isinstance(ask, Inbox):
            waiting = ask._show(pending)
        else:
            prompt = suspend(lambda: _prompt(pending, ask))
            waiting = race(pending.answered.wait(), self._turns.take(pending.request.session, prompt))
        if self._expire_ms is not None:
            waiting = race(waiting, sleep(self._expire_ms / 1000).map(lambda _: pending.answer(DECLINE)))
        return waiting.map(lambda _: pending)

    def _release(self, pending: Pending, observe: Observer) -> Effect[object]:
        """A decline is raised here, in the finalizer, so that an interruption beside it cannot lose it."""
        self._ledger.release(pending)
        request, reply = pending.request, pending.reply
        announce = sync(lambda: observe(Withdrawn(request) if reply is None else Answered(request, reply)))
        return announce.ensuring(die(pending.decline)) if reply == DECLINE else announce


def _prompt(pending: Pending, ask: Ask) -> Effect[object, BlockedError]:
    if pending.reply is not None:  # the reply to an earlier request settled this one too
        return succeed(None)
    return attempt_async(lambda: ask(pending.request), BlockedError).map(checked_reply).map(pending.answer)


def _follow_feedback(pending: Pending) -> Effect[None, CorrectedError]:
    match pending.reply:
        case Reject(feedback=str(feedback)):
            return fail(CorrectedError(feedback))
        case _:
            return succeed(None)


def _distinct(resources: Iterable[str]) -> tuple[str, ...]:
    listed = [resources] if isinstance(resources, str) else list(resources)
    if not all(isinstance(resource, str) for resource in listed):
        raise TypeError(f"Resources must be strings, not {listed!r}")
    # Naming no resource must not slip past a rule about all of them.
    return tuple(dict.fromkeys(listed)) or (ANY,)


def _as_grant(pair: object) -> Grant:
    match pair:
        case (str(action), str(resource)):
            return Grant(action, resource)
        case _:
            raise TypeError(f"A grant must be a pair of an action and a resource, not {pair!r}")

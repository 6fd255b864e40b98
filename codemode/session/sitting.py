"""A sitting: as much of a turn as one process does under one claim, and how it is brought to its end."""

import logging
from collections.abc import Collection, Mapping

import attrs
from returns.result import safe

from codemode.calls import Account
from codemode.calls.account import Deed, describe_deeds
from codemode.execution.journal import Past
from codemode.host import Toolbox
from codemode.session import events as e
from codemode.session.conclusion import BROKEN, CRASHED, Conclusion, refused
from codemode.session.kept import Keeper
from codemode.session.model import ModelError
from codemode.session.recovery import Standing
from codemode.session.settlement import ABORTED, DECLINED, NOT_BEGUN
from codemode.session.store import StoreError
from codemode.session.writer import LogWriter
from effect import Cause, Deferred, Effect, Gen, fail_cause, gen, succeed, suspend

logger = logging.getLogger("codemode.session")

Work = Effect[None, ModelError | StoreError]


@attrs.frozen
class Sitting:
    writer: LogWriter
    keeper: Keeper
    toolbox: Toolbox
    context: object
    cancelled: Deferred[None]
    accounts: dict[str, Account] = attrs.Factory(dict)  # Of the model's calls that have run in this sitting.

    @property
    def session(self) -> str:
        return self.writer.log.session

    def with_account(self, call_id: str, error: e.Error) -> e.Error:
        """The error of one of the model's calls, with what it had already done."""
        deeds = self.accounts[call_id].deeds if call_id in self.accounts else self._journaled(call_id)
        if deeds is None:
            done = describe_deeds(Standing.of(self.writer.log.events).deeds(call_id, self._is_read_only))
        elif not deeds and error in (ABORTED, CRASHED.error):
            return NOT_BEGUN
        else:
            # A direct call is listed only where its error would mislead: it was declined once it had
            # begun, or what was stopped is not what the model wrote.
            is_listed = error.type == DECLINED.type or (
                error.type == ABORTED.type and Standing.of(self.writer.log.events).is_edited(call_id)
            )
            done = describe_deeds(
                deed for id, deed in deeds.items() if id != call_id or (is_listed and not deed.read_only)
            )
        return e.Error(error.type, f"{error.message}\n\n{done}") if done else error

    def close_calls(self, error: e.Error, but: Collection[str] = ()) -> None:
        """Settle all that is open, from the inside out, `but` for these calls of the model's and theirs."""
        if not (self.writer.unsettled.calls or self.writer.unsettled.requests):
            return
        standing = Standing.of(self.writer.log.events)
        declined, spared = (
            standing.declined,
            {id for id, call in standing.calls.items() if (call.parent_id or id) in but},
        )
        requests = {id for id, asked in standing.requests.items() if asked.call_id in spared}
        self.writer.append(
            *(e.PermissionWithdrawn(id) for id in self.writer.unsettled.requests if id not in requests)
        )
        for id, parent_id in reversed([*self.writer.unsettled.calls.items()]):
            if id not in spared:
                own = DECLINED if id in declined else error
                self.writer.append(
                    e.ToolFailed(id, own if parent_id else self.with_account(id, own), parent_id)
                )

    def close_turn(self, conclusion: Conclusion) -> None:
        """Queue the events that end the turn, if one is open. A pause leaves its step and its calls open."""
        if not isinstance(conclusion.ending, e.ExecutionPaused):
            self.close_calls(conclusion.error)
            if self.writer.unsettled.step:
                finish = self.keeper.finish
                self.writer.append(e.StepFailed(conclusion.error, finish.usage if finish else None))
            self.keeper.finish = None
        if self.writer.unsettled.turn:
            self.writer.append(conclusion.ending)

    @gen
    def end(self, conclusion: Conclusion) -> Gen[e.Ending | None, StoreError]:
        """Store the turn's ending and give it, or give None if the sitting was detached."""
        writer = self.writer

        def close(conclusion: Conclusion) -> Work:
            self.close_turn(conclusion)
            self.keeper.sync_grants()
            return writer.finish(durable=isinstance(conclusion.ending, e.ExecutionPaused))

        if writer.is_detached:
            self.keeper.after_refusal()
            return None
        finish = self.keeper.finish
        if (refusal := (yield from cause_of(close(conclusion)))).reasons:
            conclusion, self.keeper.finish = refused(conclusion, refusal), finish
            self.keeper.after_refusal()
            # If the store refuses these events too, the next turn settles them. The first fault is the news.
            if (yield from cause_of(writer.mend().then(suspend(lambda: close(conclusion))))).reasons:
                conclusion = attrs.evolve(conclusion, ending=BROKEN.ending)
        ending, fault = conclusion.ending, Cause(conclusion.fault)
        if fault.reasons:
            logger.error("A turn of session %r met a fault:\n%s", self.session, fault.render())
        elif isinstance(ending, e.ExecutionFailed):
            logger.warning("A turn of session %r failed: %s", self.session, ending.error.message)
        if fault.reasons and isinstance(ending, e.ExecutionFailed):
            return (yield from fail_cause(fault))
        stored = writer.log.events[-1]  # It has its number.
        assert isinstance(stored, e.Ending)
        return stored

    def _journaled(self, call_id: str) -> Mapping[str, Deed] | None:
        """None, if the call has no journal that can be read."""
        past = safe(exceptions=(ValueError,))(Past)(self.keeper.journal(call_id)).value_or(Past())
        return None if past.opening is None else past.deeds

    def _is_read_only(self, name: str) -> bool:
        return (tool := self.toolbox.catalog.get(name)) is not None and tool.read_only


def cause_of(work: Work) -> Effect[Cause[ModelError | StoreError]]:
    return work.fold_cause(succeed, lambda _: succeed(Cause()))

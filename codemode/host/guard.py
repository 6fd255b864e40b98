"""The permission check on every call, and which tools it leaves a model to see."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from codemode import CallEvent
from codemode.host.resources import EXECUTE, QUESTION, Resources, action_of, resources_of, unenforceable
from codemode.tools import Invocation, Tool
from effect import Effect, fail
from permission import BlockedError, CorrectedError, DeclinedError, PermissionEvent, Permissions
from permission.rules import denies_wholly, naming

HostEvent: TypeAlias = CallEvent | PermissionEvent
Observer: TypeAlias = Callable[[HostEvent], object]
Check: TypeAlias = Effect[None, BlockedError | CorrectedError]


class Caller(NamedTuple):
    """On whose behalf a model's call is made."""

    session: str
    context: object
    observe: Observer | None
    halted: Callable[[], bool] | None = None


class Guard:
    """A host's permissions, applied to one list of tools."""

    def __init__(
        self, permissions: Permissions, tools: Sequence[Tool], resources: Mapping[str, Resources]
    ) -> None:
        self._permissions = permissions
        self._resources = resources
        self.problems = unenforceable(permissions.rules, tools, resources)
        permissions.on_decline(_record_on_current_call)

    def hides(self, tool: Tool) -> bool:
        action, rules = action_of(tool), self._permissions.rules
        return action in self.problems or denies_wholly(
            naming(rules, action) if action == QUESTION else rules, action
        )

    def hides_execute(self) -> bool:
        return denies_wholly(naming(self._permissions.rules, EXECUTE), EXECUTE)

    def admit(self, caller: Caller, call: Invocation) -> Check:
        """The check before a tool's handler."""
        action = action_of(call.tool)
        if action in self.problems:  # a tool that a server added after set-up
            return fail(BlockedError(f"Permission denied: {self.problems[action]}"))
        return self.require(caller, call, action, resources_of(call.tool, call.input, self._resources))

    def require(self, caller: Caller, call: Invocation, action: str, resources: Iterable[str]) -> Check:
        """A check on a call's behalf, during which the run's clock may stop."""
        return call.asking(self._check(caller, action, resources, call.id, call.input, action == QUESTION))

    def admit_program(self, caller: Caller, call_id: str | None, source: str) -> Check:
        return self._check(caller, EXECUTE, (), call_id, {"code": source}, only_if_named=True)

    def _check(
        self,
        caller: Caller,
        action: str,
        resources: Iterable[str],
        call_id: str | None,
        input: object,
        only_if_named: bool,
    ) -> Check:
        return self._permissions.require(
            action,
            resources,
            session=caller.session,
            call_id=call_id,
            input=input,
            context=caller.context,
            observe=caller.observe,
            only_if_named=only_if_named,
        )


def _record_on_current_call(decline: DeclinedError) -> None:
    """Stop the run at once, also if a tool went to `Permissions.require` itself and would ignore the exit."""
    if (call := Invocation.current()) is not None:
        call.record(decline)

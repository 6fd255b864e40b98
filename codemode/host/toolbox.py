"""`Toolbox`: the boundary where a host's tools meet its permissions and the failure contract."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from codemode import CallEvent, Limits, Listing, Memory, Outcome, Paused, Tool, ToolError, ToolSource
from codemode.calls import Account
from codemode.calls.around import Around
from codemode.calls.around import around as as_layer
from codemode.calls.layers import Contract
from codemode.data import Json
from codemode.diagnostics import Diagnostic
from codemode.engine import preload
from codemode.execution import run_to_end
from codemode.execution.arguments import check_callback, check_program, checked_limits
from codemode.execution.check import check
from codemode.execution.ids import new_call_id, new_run_id
from codemode.execution.limits import describe_limits
from codemode.host.gate import HostEvent
from codemode.host.job import Caller, Equipment, Job, step_scope
from codemode.host.offers import Offer, Result, missing_code, not_offered, offer_direct, offer_execute
from codemode.host.resources import Resources, action_of, unenforceable
from codemode.host.settings import as_texts
from codemode.host.tracing import Tracer
from codemode.host.unmatched import warn_of_unmatched
from codemode.tools import Catalog, Registry
from codemode.tools.definition import exception_classes
from effect import Effect, fail, suspend
from permission import BlockedError, CorrectedError, Later, Permissions, Reply, Rule
from permission.rules import EXECUTE, QUESTION, denies_wholly, naming

Observer = Callable[[HostEvent], object]


class Toolbox:
    """Tools behind permissions, offered to a model as `execute` and the `direct` ones.

    It holds no state of any session, so one serves every user; making one for each request is cheap, too.
    With no `permissions` it allows everything. `raises` applies to every tool, beside the tool's own.
    Each of `around` wraps every handler, the first outermost: `async def layer(ctx, input, proceed)`.
    `tracing` takes a `codemode.adapters.opentelemetry.Tracing`, for this toolbox and its sessions.
    """

    def __init__(
        self,
        tools: Iterable[Tool | ToolSource],
        *,
        permissions: Permissions | None = None,
        limits: Limits | None = None,
        direct: Iterable[str] = (),
        raises: type[Exception] | Iterable[type[Exception]] = (),
        resources: Mapping[str, Resources] | None = None,
        on_call: Callable[[CallEvent], object] | None = None,
        around: Iterable[Around] = (),
        listing: Listing | None = None,
        tracing: Tracer | None = None,
    ) -> None:
        tools = tuple(tools)
        if not isinstance(permissions, Permissions | None):
            raise TypeError(f"permissions must be a Permissions(rules, ask=...), not {permissions!r}")
        if tracing is not None and (isinstance(tracing, type) or not isinstance(tracing, Tracer)):
            raise TypeError(f"tracing must be a codemode.adapters.opentelemetry.Tracing(), not {tracing!r}")
        check_callback("on_call", on_call)
        self.tracing = tracing
        self.permissions = permissions or Permissions([Rule("*", "*", "allow")])
        self.limits = checked_limits(limits)
        preload()
        self._registry = Registry(tools, listing)
        self._direct = tuple(dict.fromkeys(as_texts(direct)))
        self._contract = Contract(
            (*exception_classes(raises, "Toolbox"), BlockedError, CorrectedError), shows_failures=True
        )
        self._around = [as_layer(layer, self._contract) for layer in around]
        self._resources = dict(resources or {})
        self._on_call = on_call
        self._kit = self._equip(self._registry.catalog())
        self._check_set_up(may_grow=not all(isinstance(tool, Tool) for tool in tools))
        warn_of_unmatched(self.permissions, self._kit.whole, is_whole=False)

    @property
    def offered(self) -> tuple[Offer, ...]:
        """The tools to send to a model: `execute`, then the direct ones. Wholly denied ones are left out."""
        return self.offers(has_state=False)

    def offers(self, *, has_state: bool) -> tuple[Offer, ...]:
        """`offered`, for a model whose programs are run with a `Memory`, or without."""
        kit = self._current_kit()
        direct = (kit.whole.get(path) for path in self._direct)
        offers = tuple(offer_direct(tool) for tool in direct if tool and not self._hides(tool, kit.problems))
        if denies_wholly(naming(self.permissions.rules, EXECUTE), EXECUTE):
            return offers
        return (offer_execute(self.instructions(has_state=has_state)), *offers)

    @property
    def catalog(self) -> Catalog:
        """The tools that a program is told of, to list or to search."""
        return self._current_kit().visible

    def instructions(self, max_tokens: int | None = None, *, has_state: bool = False) -> str:
        """The text that tells a model the language and the tools. It is the description of `execute`."""
        return self.catalog.instructions(max_tokens, describe_limits(self.limits), has_state=has_state)

    def check(self, source: str, *, has_state: bool = False) -> tuple[Diagnostic, ...]:
        """The mistakes that a program's text shows, the doubtful ones too. Nothing runs."""
        check_program(source, None)
        return check(source, self.catalog, max_source_bytes=self.limits.max_source_bytes, has_state=has_state)

    async def run(
        self,
        source: str,
        *,
        session: str | None = None,
        context: object = None,
        observe: Observer | None = None,
        memory: Memory | None = None,
        account: Account | None = None,
    ) -> Outcome:
        """Run a program, to its end or to a pause. It raises only a decline or a cancellation."""
        return await run_to_end(
            self.execute(
                source, session=session, context=context, observe=observe, memory=memory, account=account
            )
        )

    def execute(
        self,
        source: str,
        *,
        id: str | None = None,
        session: str | None = None,
        context: object = None,
        observe: Observer | None = None,
        memory: Memory | None = None,
        account: Account | None = None,
    ) -> Effect[Outcome]:
        """The same run as an `Effect`, which dies with a decline. `id` is its calls' parent."""
        check_callback("observe", observe)
        caller = Caller(session, context, observe, account)

        def begin() -> Effect[Outcome]:
            check_program(source, memory)
            return self.open(id or new_run_id(), EXECUTE, {"code": source}, caller, memory).outcome()

        return suspend(begin)

    def call(
        self,
        name: str,
        input: Any,  # JSON, as a provider's SDK gives it
        *,
        id: str | None = None,
        session: str | None = None,
        context: object = None,
        observe: Observer | None = None,
        halted: Callable[[], bool] | None = None,
        memory: Memory | None = None,
        account: Account | None = None,
    ) -> Effect[Result, ToolError]:
        """Run a model's call. Any typed failure becomes a `ToolError`; defects and interrupts stay so.

        Once `halted()` is true, as after a sibling's decline, a handler that has not begun is interrupted.
        """
        check_callback("observe", observe)

        def begin() -> Effect[Result, ToolError]:
            abort = halted and step_scope(session or "", halted)
            return self.dispatch(
                id or new_call_id(), name, input, Caller(session, context, observe, account, abort), memory
            )

        return suspend(begin)

    async def resume(
        self,
        paused: Paused,
        replies: Mapping[str, Reply | Later],
        *,
        session: str | None = None,
        context: object = None,
        observe: Observer | None = None,
        account: Account | None = None,
    ) -> Outcome:
        """Go on with a paused run, or a paused direct call. It may pause again, and raises as `run` does.

        A reply to a request that does not wait, or a `session` that is not the run's, is a `ValueError`, and
        nothing runs. Resuming one `Paused` twice does its work twice.
        """
        check_callback("observe", observe)
        if not isinstance(paused, Paused):
            raise TypeError(
                f"paused must be a Paused, such as Paused.from_json(...), not {type(paused).__name__}"
            )
        job = self.reopen(paused.entries, Caller(session, context, observe, account))
        job.answer(job.review(replies))
        return await run_to_end(job.outcome())

    def dispatch(
        self, id: str, name: str, input: Json, caller: Caller, memory: Memory | None
    ) -> Effect[Result, ToolError]:
        """`call`, for the library's own sessions and adapters. Its journal opens at once, so run it once."""
        kit = self._current_kit()
        tool = kit.whole.get(name)
        if name == EXECUTE:
            if isinstance(input, Mapping) and isinstance(input.get("code"), str):
                return self.open(id, name, {"code": input["code"]}, caller, memory).result()
            error = missing_code()
        elif tool is not None and name in self._direct:
            return self.open(id, name, input, caller, memory).result()
        else:
            in_programs = None if tool is None or self._hides(tool, kit.problems) else tool
            error = not_offered(name, self.offered, in_programs)
        if self.tracing is not None:
            self.tracing.refused(id, name, input, caller.session, error)
        return fail(error)

    def open(self, id: str, name: str, input: Json, caller: Caller, memory: Memory | None) -> Job:
        """For the library's own use: the job of a call that is known to be offered."""
        return Job.open(self._current_kit(), caller, id, name, input, memory)

    def reopen(self, entries: Sequence[bytes], caller: Caller) -> Job:
        """For the library's own use: the job that a journal's entries tell of."""
        return Job.reopen(self._current_kit(), caller, entries)

    def _current_kit(self) -> Equipment:
        kit, catalog = self._kit, self._registry.catalog()
        if kit.whole is not catalog:
            kit = self._kit = self._equip(catalog)
        return kit

    def _equip(self, catalog: Catalog) -> Equipment:
        problems = unenforceable(self.permissions.rules, catalog.tools, self._resources)
        visible = catalog.hiding(lambda tool: self._hides(tool, problems))
        # An idempotent tool may be a question, or may start a run that has someone to ask.
        may_pause = self.permissions.ask is not None or any(tool.idempotent for tool in catalog.tools)
        return Equipment(
            catalog,
            visible,
            self.permissions,
            self._resources,
            problems,
            self.limits,
            self._contract,
            self._around,
            self._on_call,
            may_pause,
            self.tracing,
        )

    def _hides(self, tool: Tool, problems: Mapping[str, str]) -> bool:
        action, rules = action_of(tool), self.permissions.rules
        return action in problems or denies_wholly(
            naming(rules, action) if action == QUESTION else rules, action
        )

    def _check_set_up(self, *, may_grow: bool) -> None:
        if problems := self._kit.problems:
            raise ValueError("\n".join(problems.values()))
        for path in self._direct:
            if path == EXECUTE:
                raise ValueError(f"direct cannot name {EXECUTE!r}: that is the tool that runs programs")
            if self._kit.whole.get(path) is None and not may_grow:
                raise ValueError(f"direct names {path!r}, but no tool has that path")

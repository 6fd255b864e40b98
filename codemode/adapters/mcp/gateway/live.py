"""A program that outlives the request that started it, and the questions that it is waiting on."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Final, TypeAlias

import attrs
from mcp import types

from codemode import CallEnded, CallStarted, ToolError
from codemode.adapters.display import subject_of
from codemode.adapters.mcp.elicitation import Elicitation
from codemode.adapters.mcp.gateway.forms import approval_form, relayed_form, reply_of
from codemode.execution.outcome import CallRecord
from codemode.host import HostEvent, Result
from effect import Effect, Exit, run
from permission import Answered, Asked, BlockedError, Reject, Reply, Request, Withdrawn

Report: TypeAlias = Callable[[float, float | None, str | None], Awaitable[None]]

_GATHER_SECONDS: Final = 0.02
_MAX_GATHERINGS: Final = 10
_NO_FORMS: Final = "this MCP client cannot ask its user (it has no form elicitation)"


@attrs.define
class Question:
    form: types.ElicitRequestFormParams
    is_approval: bool
    answer: asyncio.Future[types.ElicitResult | BlockedError] = attrs.Factory(asyncio.Future)
    is_due: bool = False
    """Whether its turn has come. Until then, the reply to an earlier one may settle it."""

    def settle(self, answer: types.ElicitResult | BlockedError) -> None:
        if not self.answer.done():
            self.answer.set_result(answer)


class LiveRun:
    """One `execute` call. `program` makes its effect, with this object's methods as the hooks."""

    def __init__(
        self,
        arguments: Mapping[str, Any],
        program: Callable[["LiveRun"], Effect[Result, ToolError]],
        *,
        can_ask: bool,
    ) -> None:
        self.arguments = arguments
        self.calls: list[CallRecord] = []
        self._can_ask = can_ask
        self._started, self._reported, self._latest = 0, 0, ""
        self._questions: dict[str, Question] = {}
        self._news = asyncio.Event()
        self.task: asyncio.Task[Exit[Result, ToolError]] = asyncio.create_task(run(program(self)))
        self.task.add_done_callback(lambda _: self._news.set())

    def observe(self, event: HostEvent) -> None:
        match event:
            case CallStarted():
                self._started, self._latest = self._started + 1, event.name
                self._news.set()
            case CallEnded():
                self.calls.append(CallRecord(event.name, event.status))
            case Asked(request):
                self._questions[request.id] = Question(approval_form(request), is_approval=True)
            case Answered(request) | Withdrawn(request):
                del self._questions[request.id]

    async def approve(self, request: Request) -> Reply:
        """The `ask` of the run's permissions."""
        try:
            return reply_of(await self._put(self._questions[request.id]))
        except BlockedError as reason:
            raise BlockedError(
                f"Permission denied: {subject_of(request)} needs approval, and {reason}. "
                "The user can allow it with a permission rule in the gateway's config."
            ) from reason

    async def relay(self, elicitation: Elicitation) -> Mapping[str, Any] | None:
        """Pass a server's own question on to the client's user."""
        key = f"eli_{secrets.token_hex(12)}"
        question = self._questions[key] = Question(relayed_form(elicitation), is_approval=False)
        try:
            answer = await self._put(question)
        finally:
            del self._questions[key]
        return (answer.content or {}) if answer.action == "accept" else None

    async def advance(self, report: Report) -> Question | None:
        """Wait until a question is due, or the run is over, and report its calls meanwhile."""
        while not self.task.done():
            self._news.clear()
            if self._reported < self._started:
                self._reported = self._started
                await report(self._started, None, self._latest)
            if due := [each for each in self._unanswered().values() if each.is_due]:
                return due[0]
            await self._news.wait()
        return None

    async def gather_questions(self) -> dict[str, Question]:
        """All that wait, once no more are coming: calls that start together ask a moment apart."""
        for _ in range(_MAX_GATHERINGS):
            before = self._started, len(self._questions)
            await asyncio.sleep(_GATHER_SECONDS)
            if before == (self._started, len(self._questions)):
                break
        return self._unanswered()

    def answer(self, answers: Mapping[str, types.ElicitResult]) -> None:
        """A decline among them stops the run before a call that was approved beside it can start."""
        waiting = self._unanswered()
        approvals = [key for key, question in waiting.items() if question.is_approval]
        if any(key in answers and reply_of(answers[key]) == Reject() for key in approvals):
            answers = dict.fromkeys(waiting, types.ElicitResult(action="decline"))
        for key in waiting.keys() & answers.keys():
            waiting[key].settle(answers[key])

    def _unanswered(self) -> dict[str, Question]:
        return {key: question for key, question in self._questions.items() if not question.answer.done()}

    async def _put(self, question: Question) -> types.ElicitResult:
        if not self._can_ask:
            raise BlockedError(_NO_FORMS)
        question.is_due = True
        self._news.set()
        answer = await question.answer
        if isinstance(answer, BlockedError):
            raise answer
        return answer

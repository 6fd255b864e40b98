"""Putting a model's own question to a person."""

from collections.abc import Awaitable, Callable
from typing import Any

import attrs

from effect import Effect, die, from_async, succeed
from permission.errors import QuestionCancelledError
from permission.turns import Turns


@attrs.frozen
class Question:
    """What a model wants to know. Its text and options are the model's own: escape them to show them."""

    text: str
    options: tuple[str, ...]
    session: str
    call_id: str | None = None
    context: Any = attrs.field(default=None, eq=False, repr=False)  # the host knows its own context's type


class Questions:
    """Gives `answer` one question at a time for each session. An answer of None dismisses the question."""

    def __init__(self, answer: Callable[[Question], Awaitable[str | None]]) -> None:
        if not callable(answer):
            raise TypeError(f"answer must be an async function of a Question, not {answer!r}")
        self._answer = answer
        self._turns = Turns()

    def ask(self, question: Question) -> Effect[str]:
        """The person's answer. It dies with `QuestionCancelledError` if they give none."""
        return self._turns.take(question.session, from_async(lambda: self._answer(question)).bind(_answered))


def _answered(answer: object) -> Effect[str]:
    match answer:
        case str():
            return succeed(answer)
        case None:
            return die(QuestionCancelledError())
        case _:
            return die(TypeError(f"An answer must be a string, or None to dismiss, not {answer!r}"))

"""The `question` tool, through which a model asks its person."""

from collections.abc import Awaitable, Callable
from typing import Any

from codemode import Tool, ToolContext
from codemode.host.resources import QUESTION
from effect import Gen, gen
from permission.questions import Question, Questions

_INPUT = {
    "type": "object",
    "properties": {
        "question": {"type": "string", "minLength": 1, "description": "What to ask, complete in itself."},
        "options": {"type": "array", "items": {"type": "string"}, "description": "Answers to suggest."},
    },
    "required": ["question"],
    "additionalProperties": False,
}


def question(answer: Callable[[Question], Awaitable[str | None]]) -> Tool:
    """Make the tool. `answer` gives the person's words, or None if they dismiss it, which is a decline."""
    questions = Questions(answer)

    @gen
    def ask(input: dict[str, Any], ctx: ToolContext) -> Gen[str]:
        options = tuple(input.get("options", ()))
        asked = Question(input["question"], options, ctx.session or ctx.id, ctx.id, ctx.context)
        with ctx.waiting_for_person():
            return (yield from questions.ask(asked))

    return Tool(
        QUESTION,
        ask,
        description="Ask the user a question, and wait for their answer.",
        input_schema=_INPUT,
        output_schema={"type": "string"},
    )

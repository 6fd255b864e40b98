"""What a person is asked, what they may reply, and the events that tell of both."""

import json
import logging
from collections.abc import Set
from enum import Enum
from typing import Any, Final, Literal, NamedTuple, TypeAlias

import attrs
from attrs.validators import instance_of, optional

ANY: Final = "*"
LOG: Final = logging.getLogger("codemode.permission")

_MAX_NAMED: Final = 10
_MAX_NAME_LENGTH: Final = 1000


class Grant(NamedTuple):
    """What a person allowed for the rest of a session.

    It is exact, not a pattern: a model chooses the resource, so approving `rm *` must not approve `rm -r /`.
    """

    action: str
    resource: str


@attrs.frozen
class Request:
    """An action that waits for a person. A model chose its resources and input: escape them to show them.

    `input` is a copy, so changing it changes no call. `expires_at` is in seconds since the epoch.
    `read_only` is true when the request is for a call of a tool that says so.
    `is_question` is true of a paused `question`, which `Once(answer=...)` settles.
    """

    id: str
    session: str
    action: str
    resources: tuple[str, ...]
    call_id: str | None = None
    # `Any`, because the host knows the shapes of its own tools' input and of its own context.
    input: Any = attrs.field(default=None, hash=False)
    context: Any = attrs.field(default=None, eq=False, repr=False)
    expires_at: float | None = attrs.field(default=None, kw_only=True, eq=False)
    read_only: bool = attrs.field(default=False, kw_only=True, eq=False)
    is_question: bool = attrs.field(default=False, kw_only=True, eq=False)

    @property
    def always(self) -> tuple[Grant, ...]:
        """What `Always()` would grant."""
        return tuple(Grant(self.action, resource) for resource in self.resources)


@attrs.frozen(kw_only=True)
class _Signed:
    by: str | None = attrs.field(default=None, validator=optional(instance_of(str)))
    """Who replied, in the host's own terms."""


def _as_json(input: object) -> Any:
    """A copy, with a value such as a `Decimal` or a date as its text."""
    return json.loads(json.dumps(input, default=_plain, allow_nan=False))


def _plain(value: object) -> object:
    return value.value if isinstance(value, Enum) else [*value] if isinstance(value, Set) else str(value)


@attrs.frozen(kw_only=True)
class Once(_Signed):
    """Allow this request. `input` replaces the call's whole input, and `answer` answers a paused question."""

    input: Any = attrs.field(default=None, hash=False, converter=_as_json)
    answer: str | None = attrs.field(default=None, validator=optional(instance_of(str)))


@attrs.frozen
class Always(_Signed):
    """Allow this request, and the same action on the same resources for the rest of the session."""


def _words(feedback: str | None) -> str | None:
    if feedback is not None and not isinstance(feedback, str):
        raise TypeError(f"Feedback must be a string or None, not {feedback!r}")
    # A feedback box that was left empty is a plain "no".
    return feedback if feedback and not feedback.isspace() else None


@attrs.frozen
class Reject(_Signed):
    """Refuse. With feedback the model reads it and goes on. Without, or with `stop`, the step stops."""

    feedback: str | None = attrs.field(default=None, converter=_words)
    stop: bool = attrs.field(default=False, kw_only=True, validator=instance_of(bool))

    @property
    def declines(self) -> bool:
        return self.stop or self.feedback is None


@attrs.frozen
class Later(_Signed):
    """No reply yet: the run pauses, and the reply comes with `resume`."""


Reply: TypeAlias = Once | Always | Reject

Source: TypeAlias = Literal["person", "grant", "sibling", "expired", "closed", "invalid"]
"""Where a reply came from. `sibling` is another request's decline, and `invalid` a value that is no reply."""


@attrs.frozen
class Asked:
    """A request began to wait. Exactly one `Answered` or `Withdrawn` follows, after any pause."""

    request: Request


@attrs.frozen
class Answered:
    """A request got its reply. It is a person's own only if `source` says so."""

    request: Request
    reply: Reply
    source: Source = attrs.field(default="person", kw_only=True, eq=False)

    @property
    def declines(self) -> bool:
        return isinstance(self.reply, Reject) and self.reply.declines


@attrs.frozen
class Withdrawn:
    """A request stopped waiting with no reply, because its call was interrupted or asking failed."""

    request: Request


PermissionEvent: TypeAlias = Asked | Answered | Withdrawn


def checked_reply(reply: object) -> Reply:
    """Refuse anything that is not a reply, so that no truthy value is ever taken for a yes."""
    if not isinstance(reply, Reply):
        raise TypeError(f"A reply must be Once(), Always() or Reject(), not {reply!r}")
    return reply


def edit_in(reply: Reply | None) -> Any:
    """The input that a person wrote in place of the call's, or `None`. Only the host knows its shape."""
    return reply.input if isinstance(reply, Once) else None


def describe(action: str, resources: tuple[str, ...]) -> str:
    """Name an action and its resources in a message."""
    if resources == (ANY,):
        return action
    named = (
        each if len(each) <= _MAX_NAME_LENGTH else f"{each[:_MAX_NAME_LENGTH]}…"
        for each in resources[:_MAX_NAMED]
    )
    more = f" and {len(resources) - _MAX_NAMED} more" if len(resources) > _MAX_NAMED else ""
    return f"{action} on {', '.join(map(repr, named))}{more}"

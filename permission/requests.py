"""What a person is asked, what they may reply, and the events that tell of both."""

from typing import Any, TypeAlias

import attrs

from permission.rules import ANY, Grant


@attrs.frozen
class Request:
    """An action that waits for a person. A model chose its resources and input: escape them to show them."""

    id: str
    session: str
    action: str
    resources: tuple[str, ...]
    call_id: str | None = None
    # `Any`, because the host knows the shapes of its own tools' input and of its own context.
    input: Any = attrs.field(default=None, hash=False)
    context: Any = attrs.field(default=None, eq=False, repr=False)

    @property
    def always(self) -> tuple[Grant, ...]:
        """What `Always()` would grant."""
        return tuple(Grant(self.action, resource) for resource in self.resources)


@attrs.frozen
class Once:
    """Allow this request."""


@attrs.frozen
class Always:
    """Allow this request, and the same action on the same resources for the rest of the session."""


def _words(feedback: str | None) -> str | None:
    if feedback is not None and not isinstance(feedback, str):
        raise TypeError(f"Feedback must be a string or None, not {feedback!r}")
    # A feedback box that was left empty is a plain "no".
    return feedback if feedback and not feedback.isspace() else None


@attrs.frozen
class Reject:
    """Refuse. With feedback the model reads it and goes on; without, this is a decline and the step stops."""

    feedback: str | None = attrs.field(default=None, converter=_words)


Reply: TypeAlias = Once | Always | Reject

DECLINE = Reject()


@attrs.frozen
class Asked:
    """A request began to wait. Exactly one `Answered` or `Withdrawn` follows."""

    request: Request


@attrs.frozen
class Answered:
    """A request got its reply: from a person, through another request, or by expiry or closing."""

    request: Request
    reply: Reply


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


def describe(action: str, resources: tuple[str, ...]) -> str:
    """Name an action and its resources in a message."""
    return action if resources == (ANY,) else f"{action} on {', '.join(map(repr, resources))}"

"""A log that has every kind of event. `fixtures/format-1.db` holds it, as session "s1"."""

import attrs

from codemode import Attachment
from codemode.session import Usage
from codemode.session import events as e

ABORTED = e.Error("aborted", "The user declined a call.")
DOWN = e.Error("provider", "overloaded")

_EVENTS = [
    e.ExecutionStarted("Refund my last order, s'il vous plaît 🙏"),
    e.StepStarted(1),
    e.StepRetried(DOWN, 1000.0),
    e.ReasoningEnded("Look it up first.", {"signature": "c2ln"}),
    e.TextDelta("Let me "),
    e.TextDelta("look."),
    e.ToolCalled("c1", "execute", {"code": "return await tools.orders.last()"}),
    e.ToolCalled("c1.1", "orders.last", {}, "c1"),
    e.PermissionAsked("p1", "c1.1", "orders.last", ("*",)),
    e.PermissionAnswered("p1", "always"),
    e.ToolProgress("c1.1", {"percent": 50}, "c1"),
    e.ToolSuccess("c1.1", {"id": 2**64, "note": None}, parent_id="c1"),
    e.ToolSuccess(
        "c1", {"ok": True}, "order 7", attachments=(Attachment(b"\x89PNG\x00", "image/png", "receipt"),)
    ),
    e.StepEnded("tool-calls", Usage(100, 20, 60)),
    e.StepStarted(2),
    e.TextDelta("It is order 7."),
    e.StepEnded("stop", Usage(130, 5)),
    e.ExecutionSucceeded(),
    e.ExecutionStarted("Refund it."),
    e.StepStarted(1),
    e.ToolCalled("c2", "orders.refund", {"id": 7}),
    e.PermissionAsked("p2", "c2", "orders.refund", ("7",)),
    e.PermissionWithdrawn("p2"),
    e.ToolFailed("c2", ABORTED),
    e.StepFailed(ABORTED, Usage(150, 10)),
    e.ExecutionInterrupted("declined"),
    e.ExecutionStarted("Hello?"),
    e.StepStarted(1),
    e.StepFailed(DOWN),
    e.ExecutionFailed(DOWN),
]


def numbered(events):
    return [attrs.evolve(event, seq=seq) for seq, event in enumerate(events, 1)]


LOG = numbered(_EVENTS)

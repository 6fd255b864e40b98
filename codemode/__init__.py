"""Run a model's TypeScript program against a host's Python tools."""

from codemode.diagnostics import Diagnostic
from codemode.execution.events import CallEnded, CallEvent, CallProgress, CallStarted
from codemode.execution.limits import Limits
from codemode.execution.mode import CodeMode
from codemode.execution.outcome import Outcome
from codemode.tools import Attachment, FilePath, Tool, ToolContext, ToolError, ToolSource, tool

__all__ = [
    "Attachment",
    "CallEnded",
    "CallEvent",
    "CallProgress",
    "CallStarted",
    "CodeMode",
    "Diagnostic",
    "FilePath",
    "Limits",
    "Outcome",
    "Tool",
    "ToolContext",
    "ToolError",
    "ToolSource",
    "tool",
]

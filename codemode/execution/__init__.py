"""One run as an `Effect`: admission, limits, the tunnel and the outcome."""

from codemode.execution.direct import Reply, call_tool
from codemode.execution.mode import run_to_end, run_to_end_sync
from codemode.execution.run import execute
from codemode.execution.runtime import Runtime
from codemode.tools.errors import Refused

__all__ = ["Refused", "Reply", "Runtime", "call_tool", "execute", "run_to_end", "run_to_end_sync"]

"""Model-written programs over made-up tools, each with its calls and its value on Node."""

import json
from pathlib import Path

from codemode import CodeMode, Tool, ToolError

_TEXT = Path(__file__).with_name("programs.jsonl").read_text("utf-8")
SAMPLES = [json.loads(line) for line in _TEXT.split("\n") if line]


def replaying(sample):
    """A `CodeMode` whose tools give the recorded answers at once, and the list of calls still to come."""
    expected = list(sample["calls"])

    def replay(path):
        async def handler(given):
            call = next(each for each in expected if (each["tool"], each["input"]) == (path, given))
            expected.remove(call)
            if "error" in call:
                raise ToolError(call["error"])
            return call["output"]

        return Tool(path, handler)

    return CodeMode([replay(path) for path in {call["tool"] for call in expected}]), expected

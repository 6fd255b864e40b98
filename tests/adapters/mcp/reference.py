"""The reference servers, which `npm install` puts in node_modules."""

import os
import shutil
from pathlib import Path

import pytest

from codemode.host import StdioServer

BIN = Path(__file__).parents[3] / "node_modules" / ".bin"


def reference_server(name, *arguments):
    program = BIN / f"mcp-server-{name}"
    if not (program.exists() and shutil.which("node")):
        reason = f"{program.name} needs Node and `npm install`"
        if os.environ.get("CI"):
            pytest.fail(reason)
        pytest.skip(reason)
    return StdioServer(str(program), tuple(map(str, arguments)))

"""Carries a tool's value through a `ToolMessage`, which is all that LangChain's middleware passes on.

LangChain writes a record with `str()`, and `12` the same as `"12"`. Here the content is JSON if it reads as
JSON, and text otherwise, so a value arrives whole and middleware can still change it on the way.
"""

import json
from functools import wraps
from typing import Any, TypeAlias

from langchain_core.messages import ToolMessage
from langchain_core.messages.tool import ToolOutputMixin
from langchain_core.tools import BaseTool

from codemode import ToolError
from codemode.adapters.frameworks.bridge import attempting
from codemode.tools.encoding import Encoder
from codemode.tools.schemas import NotJson

Block: TypeAlias = dict[str, Any]

_FILE_FIELDS = frozenset({"base64", "data", "file", "file_id", "image_url", "source", "url"})


def writing_json(tool: BaseTool) -> BaseTool:
    """A copy of the tool that writes its value in this module's way. The original does the work."""

    def write(returned: object) -> object:
        match tool.response_format, returned:
            case "content_and_artifact", (content, artifact) if isinstance(returned, tuple):
                return _content_of(content), artifact
            case _:
                return _content_of(returned)

    # `wraps` matters: LangChain reads these signatures to decide whether to pass the config and callbacks.
    @wraps(tool._run)
    def run(*args: object, **kwargs: object) -> object:
        with attempting():
            return write(tool._run(*args, **kwargs))

    @wraps(tool._arun)
    async def arun(*args: object, **kwargs: object) -> object:
        with attempting():
            return write(await tool._arun(*args, **kwargs))

    return tool.model_copy(update={"_run": run, "_arun": arun})


def read(message: ToolMessage) -> tuple[object, list[Block]]:
    """The value for the program, and the blocks, such as images, that only the model can use."""
    content = message.content
    if message.status == "error":
        raise ToolError(message.text)
    if isinstance(content, str):
        return _parsed(content), []
    blocks = [{"type": "text", "text": each} if isinstance(each, str) else each for each in content]
    text = "\n".join(block["text"] for block in blocks if block.get("type") == "text")
    return _parsed(text), [block for block in blocks if block.get("type") != "text"]


def _content_of(value: object) -> object:
    if isinstance(value, ToolOutputMixin) or (isinstance(value, str) and _parsed(value) is value):
        return value
    if isinstance(value, list) and value and all(map(_is_block, value)):
        return value
    try:
        return json.dumps(Encoder().walk(value), ensure_ascii=False)
    except NotJson:
        return value  # The program gets the text that the model would have got.


def _is_block(value: object) -> bool:
    """A message, a command or a content block. A row such as `{"type": "file", "name": "a"}` is data."""
    match value:
        case ToolOutputMixin() | {"type": "text", "text": str()}:
            return True
        case {"type": "image" | "image_url" | "file" | "document", **rest}:
            return not _FILE_FIELDS.isdisjoint(rest)
        case _:
            return False


def _parsed(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text

"""Keeps out of a request whatever a provider would refuse, since a history is sent again at every step."""

import re
from base64 import b64encode
from typing import Literal, NamedTuple, TypeAlias, TypeVar, cast

from codemode.session import ToolCall, ToolReply

T = TypeVar("T")
ImageType: TypeAlias = Literal["image/png", "image/jpeg", "image/gif", "image/webp"]

_LARGEST_IMAGE = 5 * 2**20 * 3 // 4  # 5 MiB in base64, the lower of the two providers' limits.
_SIGNATURES: dict[ImageType, re.Pattern[bytes]] = {
    "image/png": re.compile(rb"\x89PNG\r\n\x1a\n"),
    "image/jpeg": re.compile(rb"\xff\xd8\xff"),
    "image/gif": re.compile(rb"GIF8[79]a"),
    "image/webp": re.compile(rb"RIFF.{4}WEBP", re.DOTALL),
}


class Image(NamedTuple):
    media_type: ImageType
    base64: str


def reply_content(reply: ToolReply, *, images: bool) -> tuple[str, list[Image]]:
    """A reply's text, which is never blank and names each attachment that is left out, and its images."""
    lines = [reply.text if reply.text.strip() else "(no output)"]
    shown = []
    for attachment in reply.attachments:
        data = attachment.data
        # Providers check the bytes, and tools mislabel them.
        media_type = next((kind for kind, start in _SIGNATURES.items() if start.match(data)), None)
        if images and media_type and len(data) <= _LARGEST_IMAGE:
            shown.append(Image(media_type, b64encode(data).decode()))
        else:
            name = attachment.name or "An attachment"
            lines.append(f"[{name} ({attachment.media_type}, {len(data)} bytes) cannot be shown.]")
    return "\n".join(lines), shown


def arguments_of(call: ToolCall) -> dict[str, object]:
    """Servers read past calls' arguments as objects. The reply to any other says what was wrong with it."""
    return dict(call.input) if isinstance(call.input, dict) else {}


def encodable(payload: T) -> T:
    """The payload with each half of a surrogate pair replaced, because UTF-8 cannot carry one."""
    copy: object
    match payload:
        case str() if not payload.isascii():
            copy = payload.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        case dict():
            copy = {encodable(key): encodable(value) for key, value in payload.items()}
        case list():
            copy = [encodable(item) for item in payload]
        case _:
            copy = payload
    return cast(T, copy)  # Each case keeps the shape that it matched.

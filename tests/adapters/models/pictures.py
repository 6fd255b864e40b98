"""A tool that attaches one picture that providers take, and three things that they would refuse."""

from base64 import b64encode

from codemode import Attachment, Tool

PNG = b"\x89PNG\r\n\x1a\n" + bytes(16)
ENCODED = b64encode(PNG).decode()
NOTES = [
    "[report.pdf (application/pdf, 4 bytes) cannot be shown.]",
    "[An attachment (image/png, 0 bytes) cannot be shown.]",
    "[An attachment (image/png, 4000024 bytes) cannot be shown.]",
]


async def _shoot(given, ctx):
    ctx.attach(Attachment(PNG, "image/jpeg"))  # Mislabelled.
    ctx.attach(Attachment(b"%PDF", "application/pdf", "report.pdf"))
    ctx.attach(Attachment(b"", "image/png"))
    ctx.attach(Attachment(PNG + bytes(4_000_000), "image/png"))
    return "shot"


shoot = Tool("shoot", _shoot)

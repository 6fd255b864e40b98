"""The errors whose words a model may read."""

from codemode.diagnostics import Diagnostic


class ToolError(Exception):
    """An expected failure. The program can catch it, and the model reads its message."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = message


class Refused(ToolError):
    """A call's input or output was not valid."""

    def __init__(self, diagnostic: Diagnostic) -> None:
        super().__init__(diagnostic.message)
        self.diagnostic = diagnostic


def message_of(error: object) -> str:
    """An error's `.message`, else its text, else its class's name."""
    message = getattr(error, "message", None)
    return (message if isinstance(message, str) else "") or str(error) or type(error).__name__

"""How the command ends."""

from enum import IntEnum


class Status(IntEnum):
    OK = 0
    FAILED = 1
    USAGE = 2
    DECLINED = 3
    INTERRUPTED = 130
    BROKEN_PIPE = 141


class UsageError(Exception):
    """The command line, or something that it names, is wrong. No program has run."""

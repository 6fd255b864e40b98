"""The `codemode` command."""

from codemode.cli.command import main

__all__ = ["main"]

"""The command line's grammar."""

import argparse
import math
from importlib.metadata import version

_STATUSES = "exit status: 0 success, 1 the program failed, 2 bad usage, 3 declined, 130 interrupted"


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="codemode", description="Run TypeScript programs against Python tools and MCP servers."
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {version('effect-codemode')}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    sources = [_sources()]

    run = commands.add_parser("run", parents=sources, help="run a program", epilog=_STATUSES)
    run.add_argument("file", metavar="FILE", help="the program, or - to read it from stdin")
    run.add_argument("--json", action="store_true", help="print the outcome as one line of JSON")
    run.add_argument("-q", "--quiet", action="store_true", help="do not show calls as they go")
    run.add_argument(
        "--allow",
        action="append",
        default=[],
        metavar="PATTERN",
        help="say yes for these tools, such as 'fs.read_*'; a rule that denies still does",
    )

    tools = commands.add_parser("tools", parents=sources, help="list or search the tools")
    tools.add_argument("query", nargs="*", metavar="QUERY", help="words to search for")
    tools.add_argument(
        "--limit", type=_count, metavar="N", help="at most N (default: all, or 10 in a search)"
    )
    form = tools.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print the list as JSON")
    form.add_argument("--instructions", action="store_true", help="print what a model is told")
    form.add_argument("--declarations", action="store_true", help="print a TypeScript declaration file")

    serve = commands.add_parser("serve", parents=sources, help="serve `execute` to an MCP client on stdio")
    serve.add_argument(
        "--expire",
        type=_seconds,
        default=600,
        metavar="SECONDS",
        help="stop a program whose question has waited this long (default: %(default)s)",
    )
    return parser


def _sources() -> argparse.ArgumentParser:
    sources = argparse.ArgumentParser(add_help=False)
    sources.add_argument(
        "-c",
        "--config",
        action="append",
        default=[],
        metavar="FILE",
        help="limits, permission rules and MCP servers; repeat it, and later files win",
    )
    sources.add_argument(
        "-t",
        "--tools",
        action="append",
        default=[],
        metavar="MODULE:NAME",
        help="a tool, or a list of tools, in a Python module or file; may be repeated",
    )
    sources.add_argument(
        "--start-timeout",
        type=_seconds,
        default=30,
        metavar="SECONDS",
        help="how long an MCP server may take to start (default: %(default)s)",
    )
    sources.add_argument("-v", "--verbose", action="store_true", help="show what MCP servers log")
    return sources


def _count(text: str) -> int:
    if not (text.isdecimal() and int(text) > 0):
        raise argparse.ArgumentTypeError(f"expected a whole number above zero, not {text!r}")
    return int(text)


def _seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds * 1000 < math.inf:
        raise argparse.ArgumentTypeError(f"expected a number of seconds above zero, not {text!r}")
    return seconds

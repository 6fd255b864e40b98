"""The MCP servers in a config, as `mcpServers` and opencode's `mcp` write them."""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

import attrs

from codemode.host.settings import Setting


@attrs.frozen
class StdioServer:
    """A server that is started as a subprocess."""

    command: str
    args: tuple[str, ...] = ()
    env: Mapping[str, str] = attrs.field(factory=dict, repr=False)
    cwd: str | None = None


@attrs.frozen
class HttpServer:
    """A server that is reached over streamable HTTP."""

    url: str
    headers: Mapping[str, str] = attrs.field(factory=dict, repr=False)


Server: TypeAlias = StdioServer | HttpServer


@attrs.frozen
class _Draft:
    """What the blocks so far have said of one server. A later block may complete it, or turn it off."""

    last_block: Setting
    enabled: bool = True
    command: str | None = None
    args: tuple[str, ...] = ()
    env: Mapping[str, str] = attrs.field(factory=dict)
    cwd: str | None = None
    url: str | None = None
    headers: Mapping[str, str] = attrs.field(factory=dict)


def merge_servers(sections: Iterable[Setting]) -> dict[str, Server]:
    """The servers that are on, by name. Later blocks win, key by key."""
    drafts: dict[str, _Draft] = {}
    for section in sections:
        for name, block in section.table().items():
            drafts[name] = _revise(drafts.get(name, _Draft(block)), block)
    return {name: _finish(draft) for name, draft in drafts.items() if draft.enabled}


def _revise(draft: _Draft, block: Setting) -> _Draft:
    keys = block.table()
    if "command" in keys and "url" in keys:
        raise block.error('has both a "command" and a "url"; keep one')
    draft = attrs.evolve(draft, last_block=block)
    if command := keys.get("command"):
        draft = _with_command(draft, command)
    if args := keys.get("args"):
        inline = draft.args if command and not isinstance(command.value, str) else ()
        draft = attrs.evolve(draft, args=(*inline, *_words(args)))
    if cwd := keys.get("cwd"):
        draft = attrs.evolve(draft, cwd=cwd.text())
    if url := keys.get("url"):
        draft = attrs.evolve(draft, command=None, url=_url(url))
    for env in filter(None, (keys.get("env"), keys.get("environment"))):
        draft = attrs.evolve(draft, env={**draft.env, **_strings(env)})
    if headers := keys.get("headers"):
        draft = attrs.evolve(draft, headers={**draft.headers, **_strings(headers)})
    if votes := [
        keys[key].flag() == on for key, on in (("enabled", True), ("disabled", False)) if key in keys
    ]:
        draft = attrs.evolve(draft, enabled=all(votes))
    return draft


def _with_command(draft: _Draft, command: Setting) -> _Draft:
    if not isinstance(command.value, list | tuple):
        return attrs.evolve(draft, url=None, command=command.text())
    match _words(command):
        case (program, *args) if program:
            return attrs.evolve(draft, url=None, command=program, args=tuple(args))
        case _:
            raise command.error("expected a program, then its arguments")


def _finish(draft: _Draft) -> Server:
    if draft.command is not None:
        return StdioServer(draft.command, draft.args, draft.env, draft.cwd)
    if draft.url is not None:
        return HttpServer(draft.url, draft.headers)
    raise draft.last_block.error('needs a "command" or a "url"')


def _url(setting: Setting) -> str:
    url = setting.text()
    if not url.lower().startswith(("http://", "https://")):
        raise setting.error("expected a URL that starts with http:// or https://")
    return url


def _words(setting: Setting) -> tuple[str, ...]:
    return tuple(word.text(may_be_empty=True) for word in setting.elements())


def _strings(setting: Setting) -> dict[str, str]:
    return {name: value.text(may_be_empty=True) for name, value in setting.table().items()}

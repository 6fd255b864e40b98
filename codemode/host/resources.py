"""Which action and which resources a call is checked under."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

import attrs

from codemode.tools import FilePath, Tool
from permission import Rule
from permission.rules import matches, narrows

EXECUTE = "execute"
QUESTION = "question"


def _names(fields: Iterable[str]) -> tuple[str, ...]:
    return (fields,) if isinstance(fields, str) else tuple(fields)


@attrs.frozen
class Resources:
    """The input fields that hold a tool's resources: `fields` as they are, and `paths` as file paths."""

    fields: tuple[str, ...] = attrs.field(default=(), converter=_names)
    paths: tuple[str, ...] = attrs.field(default=(), converter=_names)


def action_of(tool: Tool) -> str:
    return tool.action or tool.path


def resources_of(tool: Tool, input: object, configured: Mapping[str, Resources]) -> tuple[str, ...]:
    """What the tool itself declares, and what the host's configuration adds."""
    found: list[str] = []
    if callable(tool.resources):
        given = tool.resources(input)
        for resource in [given] if isinstance(given, str | os.PathLike) else given:
            found.append(normalize(resource) if isinstance(resource, os.PathLike) else resource)
    if isinstance(input, Mapping):
        for field, is_path in _declared_fields(tool, configured).items():
            texts = _texts(input.get(field))
            found.extend(map(normalize, texts) if is_path else texts)
    return tuple(found)


def normalize(path: str | os.PathLike[str]) -> str:
    """Resolve `.` and `..`, and write one forward slash between names. The file system is not consulted."""
    # POSIX lets `normpath` keep two leading slashes, and Linux reads them as one.
    return re.sub("^/+", "/", os.path.normpath(path)).replace(os.sep, "/")


def unenforceable(
    rules: Sequence[Rule], tools: Sequence[Tool], configured: Mapping[str, Resources]
) -> dict[str, str]:
    """Find the actions with a rule that seems to guard them and can never match, and say why for each."""
    narrow = [rule for rule in rules if narrows(rule)]
    if not narrow:
        return {}
    actions = {EXECUTE, *map(action_of, tools)}
    named = {rule.action for rule in narrow}
    with_resources = {
        action_of(tool)
        for tool in tools
        if action_of(tool) in named and (callable(tool.resources) or _declared_fields(tool, configured))
    }
    problems = {}
    for rule in narrow:
        if rule.action in actions - with_resources:
            problems[rule.action] = (
                f"A rule narrows {rule.action} to the resource {rule.resource!r}, but that tool declares no "
                'resources. Declare them with `resources`, on the tool or in the config, or use "*".'
            )
        elif rule.action not in actions and (dotted := f"{rule.action}.{rule.resource}") in actions:
            problems[dotted] = (
                f"A rule has the action {rule.action!r} and the resource {rule.resource!r}, so it does not "
                f'apply to the tool {dotted}. Write "{dotted}" as one key; in TOML it needs the quotes.'
            )
    return problems


def _declared_fields(tool: Tool, configured: Mapping[str, Resources]) -> dict[str, bool]:
    """Each field that holds resources, and whether they are file paths."""
    declared: dict[str, bool] = {}
    if tool.resources is not None and not callable(tool.resources):
        for field in tool.resources:
            declared |= {field.field: True} if isinstance(field, FilePath) else {field: False}
    for pattern, resources in configured.items():
        if matches(pattern, tool.path):
            declared = {field: False for field in resources.fields if _may_take(tool, field)} | declared
            declared |= {field: True for field in resources.paths if _may_take(tool, field)}
    return declared


def _may_take(tool: Tool, field: str) -> bool:
    """One pattern covers tools with different fields, so a field that a schema leaves out is not declared."""
    schema = tool.input_schema or {}
    properties = schema.get("properties")
    composed = not schema.keys().isdisjoint(("$ref", "allOf", "anyOf", "oneOf"))
    return composed or not isinstance(properties, Mapping) or field in properties


def _texts(value: object) -> Iterator[str]:
    match value:
        case None:
            return
        case str():
            yield value
        case list():
            for item in value:
                yield from _texts(item)
        case _:
            yield json.dumps(value, ensure_ascii=False, sort_keys=True)

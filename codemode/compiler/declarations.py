"""The names that a pattern or a list of statements declares."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from codemode.compiler.bindings import Kind
from codemode.syntax import nodes
from codemode.vm.meter import paced


def bound_names(target: nodes.Pattern) -> Iterator[str]:
    if isinstance(target, nodes.Identifier):
        yield target.name
    elif not isinstance(target, nodes.Chain):
        is_array = isinstance(target, nodes.ArrayPattern)
        for element in target[0]:
            if element is not None:
                yield from bound_names((element if is_array else element[1]).target)  # type: ignore[union-attr]
        if target.rest is not None:
            yield from bound_names(target.rest)


def lexical_names(statements: Iterable[nodes.Statement]) -> Iterator[tuple[str, Kind]]:
    for statement in statements:
        if isinstance(statement, nodes.Declaration):
            if statement.kind != "var":
                for declarator in statement.declarators:
                    for name in bound_names(declarator.target):
                        yield name, statement.kind
        elif isinstance(statement, (nodes.FunctionDeclaration, nodes.ClassDeclaration)) and statement[0].name:
            yield statement[0].name.name, "let"


def var_names(statements: Iterable[nodes.Statement]) -> Iterator[str]:
    """The `var`s at any depth, short of inner functions."""
    pending: list[nodes.Statement | None] = list(statements)
    for statement in paced(pending):
        match statement:
            case nodes.Return() | nodes.ExpressionStatement():
                pass
            case nodes.Declaration(kind="var"):
                for declarator in statement.declarators:
                    yield from bound_names(declarator.target)
            case nodes.Block():
                pending += statement.body
            case nodes.If():
                pending += [*(body for _, body in statement.branches), statement.otherwise]
            case nodes.For():
                pending += (statement.start, statement.body)
            case nodes.ForEach():
                yield from bound_names(statement.target) if statement.declares == "var" else ()
                pending.append(statement.body)
            case nodes.DoWhile() | nodes.Labelled():
                pending.append(statement.body)
            case nodes.Switch():
                pending += (each for case in statement.cases for each in case.body)
            case nodes.Try():
                pending += (statement.body, statement.handler, statement.finalizer)


def is_simple(function: nodes.Function) -> bool:
    """Whether every parameter is a plain name."""
    return isinstance(function.rest, nodes.Identifier | None) and all(
        isinstance(target, nodes.Identifier) and default is None for target, default in function.parameters
    )

"""From checked JSON input to the Python values that a function's annotations ask for."""

from __future__ import annotations

import json
from base64 import b64decode
from collections import abc
from collections.abc import Callable, Iterable
from datetime import date, datetime, time, timedelta
from decimal import Decimal, InvalidOperation
from functools import cache
from pathlib import PurePath
from types import NoneType
from typing import Any, Final, Literal, TypeAlias, TypeVar, get_args
from uuid import UUID

from cattrs import Converter
from typing_extensions import ReadOnly

from codemode.tools.annotations import SchemaWriter, expand, is_alias, is_union
from codemode.tools.encoding import Encoder
from codemode.tools.records import (
    Annotation,
    Field,
    Namespace,
    fields_of,
    is_model,
    is_named_tuple,
    is_record,
    origin_of,
)
from codemode.tools.schemas import Checker, Misfit, quote

Hook: TypeAlias = Callable[[Any, Annotation], object]
"""As cattrs calls it: with data that has passed the schema, and the annotation."""


class Unfit(ValueError):
    """Input that passed the schema, but that its Python type refuses."""

    def __init__(self, misfit: Misfit) -> None:
        super().__init__(misfit.reason)
        self.misfit = misfit


def _decimal(data: str | float) -> Decimal:
    try:
        number = Decimal(str(data))
    except InvalidOperation:
        number = Decimal("NaN")
    if not number.is_finite():
        raise ValueError(f"{quote(data)} is not a decimal number")
    return number


_PARSERS: Final[dict[type, Callable[[Any], object]]] = {
    NoneType: lambda _: None,
    bytes: lambda text: b64decode(text, validate=True),
    date: date.fromisoformat,
    datetime: datetime.fromisoformat,
    time: time.fromisoformat,
    timedelta: lambda seconds: timedelta(seconds=seconds),
    Decimal: _decimal,
    UUID: UUID,
}


class InputReader:
    """One tool's converter. cattrs does containers, enums and scalars, and the hooks here do the rest."""

    def __init__(self, namespace: Namespace) -> None:
        self._namespace = namespace
        self._converter = converter = Converter(detailed_validation=False)
        for cls, parse in _PARSERS.items():
            converter.register_structure_hook(cls, _unary(parse))
        converter.register_structure_hook(PurePath, lambda text, cls: cls(text))
        factories: list[tuple[Callable[[Annotation], bool], Callable[[Annotation], Hook]]] = [
            (lambda each: each is object or isinstance(each, TypeVar), lambda _: _unary(lambda data: data)),
            (lambda each: origin_of(each) is ReadOnly, lambda each: self._later(get_args(each)[0])),
            (lambda each: origin_of(each) in (abc.Iterable, abc.Collection), self._listed),
            (lambda each: origin_of(each) is Literal, _literal),
            (is_alias, lambda each: self._later(expand(each, namespace))),
            (is_model, lambda model: _unary(lambda data: _validate(model, data))),
            (is_record, self._record),
            (lambda each: is_named_tuple(origin_of(each)), self._named_tuple),
            (is_union, self._union),
        ]
        for applies, factory in factories:
            converter.register_structure_hook_factory(applies, factory)

    def keywords(self, fields: Iterable[Field]) -> Callable[[dict[str, Any]], dict[str, object]]:
        """A function from an object of these fields to keyword arguments. It raises `Unfit`."""
        plan = {
            field.name: (field.keyword, self._later(field.annotation)) for field in fields if field.keyword
        }

        def read(data: dict[str, Any]) -> dict[str, object]:
            arguments = {}
            for name, value in data.items():
                keyword, hook = plan[name]
                try:
                    arguments[keyword] = hook(value, None)
                except Unfit as unfit:
                    raise Unfit(Misfit((name, *unfit.misfit.path), unfit.misfit.reason)) from None
                except (ValueError, OverflowError) as error:
                    raise Unfit(Misfit((name,), str(error))) from None
            return arguments

        return read

    def _later(self, annotation: Annotation) -> Hook:
        """The hook is looked up on first use, since a recursive type is still being prepared now."""
        hook = cache(lambda: self._converter.get_structure_hook(annotation))
        return lambda data, _: hook()(data, annotation)

    def _listed(self, annotation: Annotation) -> Hook:
        return self._later(list[(*get_args(annotation), Any)[0]])  # type: ignore[misc]  # Made at run time.

    def _record(self, annotation: Annotation) -> Hook:
        cls, read = (
            origin_of(annotation),
            self.keywords(fields_of(annotation, self._namespace)),
        )
        return lambda data, _: cls(**read(data))

    def _named_tuple(self, annotation: Annotation) -> Hook:
        fields = fields_of(annotation, self._namespace)
        cls, read, names = origin_of(annotation), self.keywords(fields), [field.name for field in fields]
        return lambda data, _: cls(**read(dict(zip(names, data, strict=True))))

    def _union(self, annotation: Annotation) -> Hook:
        """The first member that takes the data. cattrs alone tells only some members apart."""
        members = []
        for member in get_args(annotation):
            writer = SchemaWriter("input", self._namespace)
            members.append((Checker(writer.document(writer.write(member))), self._later(member)))

        def hook(data: Any, _: Annotation) -> object:
            *others, last = (hook for checker, hook in members if checker.accepts(data))
            for each in others:
                try:
                    return each(data, None)
                except ValueError:
                    continue
            return last(data, None)

        return hook


def _unary(function: Callable[[Any], object]) -> Hook:
    return lambda data, _: function(data)


def _literal(annotation: Annotation) -> Hook:
    members = {quote(Encoder().walk(member)): member for member in get_args(annotation)}
    return lambda data, _: members.get(quote(data), data)


def _validate(model: Any, data: object) -> object:
    """As JSON text, because a strict model takes a date from a string only then."""
    from pydantic import ValidationError

    try:
        return model.model_validate_json(json.dumps(data))
    except ValidationError as error:
        first = error.errors()[0]
        raise Unfit(Misfit(first["loc"], first["msg"])) from None

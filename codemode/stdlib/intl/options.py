"""Reading a formatter's options, with the errors that name them."""

from __future__ import annotations

import re

from codemode.vm.access import get
from codemode.vm.conversions import to_number, to_object, to_string
from codemode.vm.describing import clip
from codemode.vm.errors import Throw, range_error
from codemode.vm.values import Value, truthy

_KEYWORD = re.compile(r"[a-zA-Z0-9]{3,8}(?:-[a-zA-Z0-9]{3,8}){0,3}")


class Options:
    __slots__ = ("_source", "service")

    def __init__(self, service: str, source: Value) -> None:
        self.service = service
        self._source = None if source is None else to_object(source)
        self.optional("localeMatcher", "lookup", "best fit")

    def get(self, name: str) -> Value:
        return None if self._source is None else get(self._source, name)

    def text(self, name: str) -> str | None:
        value = self.get(name)
        return None if value is None else to_string(value)

    def optional(self, name: str, *allowed: str) -> str | None:
        text = self.text(name)
        if text is not None and text not in allowed:
            raise self.out_of_range(name, text)
        return text

    def choice(self, name: str, default: str, *others: str) -> str:
        return self.optional(name, default, *others) or default

    def flag(self, name: str) -> bool | None:
        value = self.get(name)
        return None if value is None else truthy(value)

    def count(self, name: str, least: int, most: int) -> int | None:
        value = self.get(name)
        if value is None:
            return None
        number = to_number(value)
        if not least <= number <= most:
            raise range_error(f"{name} value is out of range.")
        return int(number)

    def keyword(self, name: str) -> str | None:
        """The name of something that a locale can also ask for, such as a calendar."""
        text = self.text(name)
        if text is not None and not _KEYWORD.fullmatch(text):
            raise range_error(f"Invalid {name} : {clip(text)}")
        return text and text.lower()

    def out_of_range(self, name: str, text: str) -> Throw:
        return range_error(f"Value {clip(text)} out of range for Intl.{self.service} options property {name}")

    def unsupported(self, name: str, text: str) -> Throw:
        return range_error(f"Intl.{self.service} does not support the option {name}: '{clip(text)}'")

"""What the methods of `String.prototype` share: their table, and the reading of `this` and of a RegExp."""

from __future__ import annotations

from typing import Final

from codemode.vm.boxes import STRING_PROTOTYPE
from codemode.vm.conversions import to_string
from codemode.vm.errors import type_error
from codemode.vm.functions import Builtin
from codemode.vm.objects import JSObject
from codemode.vm.regexps import JSRegExp
from codemode.vm.values import MATCH, NULL, Value, truthy

method: Final = Builtin(STRING_PROTOTYPE).method


def require_receiver(this: Value, name: str) -> None:
    if this is None or this is NULL:
        raise type_error(f"String.prototype.{name} called on null or undefined")


def text_of(this: Value, name: str) -> str:
    if type(this) is str:
        return this
    require_receiver(this, name)
    return to_string(this)


def is_regexp(value: Value) -> bool:
    if not isinstance(value, JSObject):
        return False
    matcher = value.get(MATCH, value)
    return isinstance(value, JSRegExp) if matcher is None else truthy(matcher)

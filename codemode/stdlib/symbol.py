"""`Symbol`."""

from __future__ import annotations

from typing import Final, NoReturn

from codemode.vm import values
from codemode.vm.boxes import SYMBOL_PROTOTYPE, Box
from codemode.vm.conversions import to_string
from codemode.vm.describing import describe
from codemode.vm.errors import type_error
from codemode.vm.functions import Builtin
from codemode.vm.realm import REALM
from codemode.vm.strings import join
from codemode.vm.values import Symbol, Value

DISPOSE: Final = Symbol("Symbol.dispose")

_WELL_KNOWN: Final = {
    "asyncDispose": Symbol("Symbol.asyncDispose"),
    "asyncIterator": values.ASYNC_ITERATOR,
    "dispose": DISPOSE,
    "hasInstance": values.HAS_INSTANCE,
    "isConcatSpreadable": values.IS_CONCAT_SPREADABLE,
    "iterator": values.ITERATOR,
    "match": values.MATCH,
    "matchAll": values.MATCH_ALL,
    "replace": values.REPLACE,
    "search": values.SEARCH,
    "species": values.SPECIES,
    "split": values.SPLIT,
    "toPrimitive": values.TO_PRIMITIVE,
    "toStringTag": values.TO_STRING_TAG,
    "unscopables": values.UNSCOPABLES,
}


def _call(this: Value, description: Value = None, *_: Value) -> Value:
    return Symbol(None if description is None else to_string(description))


def _construct(*_: Value) -> NoReturn:
    raise type_error("Symbol is not a constructor")


_symbol = Builtin.constructor("Symbol", 0, SYMBOL_PROTOTYPE, _construct, _call)
_prototype = Builtin(SYMBOL_PROTOTYPE, "Symbol")
GLOBALS: Final[dict[str, Value]] = {"Symbol": _symbol.object}

for _name, _known in _WELL_KNOWN.items():
    _symbol.value(_name, _known)


@_symbol.method("for", 1)
def _for(this: Value, name: Value = None, *_: Value) -> Value:
    key = to_string(name)
    return REALM.get().symbols.setdefault(key, Symbol(key, registered=True))


@_symbol.method("keyFor", 1)
def _key_for(this: Value, symbol: Value = None, *_: Value) -> Value:
    if not isinstance(symbol, Symbol):
        raise type_error(f"{describe(symbol)} is not a symbol")
    return symbol.description if symbol.registered else None


def _this_symbol(this: Value, method: str) -> Symbol:
    value = this.value if isinstance(this, Box) else this
    if not isinstance(value, Symbol):
        raise type_error(f"Symbol.prototype.{method} requires that 'this' be a Symbol")
    return value


@_prototype.getter("description")
def _description(this: Value, *_: Value) -> Value:
    return _this_symbol(this, "description").description


@_prototype.method("toString", 0)
def _to_string(this: Value, *_: Value) -> Value:
    return join("", ["Symbol(", _this_symbol(this, "toString").description or "", ")"])


@_prototype.method("valueOf", 0)
def _value_of(this: Value, *_: Value) -> Value:
    return _this_symbol(this, "valueOf")


@_prototype.method(values.TO_PRIMITIVE, 1)
def _to_primitive(this: Value, *_: Value) -> Value:
    return _this_symbol(this, "valueOf")

"""`Array`. Each module here adds one family of methods to its prototype."""

from __future__ import annotations

from typing import Final

from codemode.stdlib.array import callbacks, changing, copying, iterators, searching, sorting, text  # noqa: F401
from codemode.stdlib.array.constructor import ARRAY
from codemode.vm.arrays import ARRAY_PROTOTYPE
from codemode.vm.functions import Builtin
from codemode.vm.objects import Property, shared
from codemode.vm.values import UNSCOPABLES, Value

GLOBALS: Final[dict[str, Value]] = {"Array": ARRAY}

_unscopables = shared(None)
for _name in (
    "at", "copyWithin", "entries", "fill", "find", "findIndex", "findLast", "findLastIndex", "flat",
    "flatMap", "includes", "keys", "toReversed", "toSorted", "toSpliced", "values",
):  # fmt: skip
    _unscopables.install(_name, True, Property(None, False, True, False))
Builtin(ARRAY_PROTOTYPE).value(UNSCOPABLES, _unscopables)

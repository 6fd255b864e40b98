"""The error for a method that is called on the wrong kind of object."""

from __future__ import annotations

from codemode.vm.describing import describe
from codemode.vm.errors import Throw, type_error
from codemode.vm.values import Value


def incompatible(method: str, this: Value) -> Throw:
    return type_error(f"Method {method} called on incompatible receiver {describe(this)}")

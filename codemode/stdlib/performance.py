"""`performance`, on the run's clock, which moves between slices."""

from __future__ import annotations

from typing import Final

from codemode.vm.functions import Builtin
from codemode.vm.realm import REALM
from codemode.vm.values import Value

_PERFORMANCE: Final = Builtin(tag="Performance")


@_PERFORMANCE.method("now", 0)
def _now(this: Value, *_: Value) -> Value:
    realm = REALM.get()
    return float(realm.now_ms - realm.started_ms)


@_PERFORMANCE.getter("timeOrigin")
def _time_origin(this: Value, *_: Value) -> Value:
    return float(REALM.get().started_ms)


GLOBALS: Final[dict[str, Value]] = {"performance": _PERFORMANCE.object}

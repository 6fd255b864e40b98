"""The options that every adapter takes, and the `Toolbox` that they make of a framework's tools."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypedDict

from codemode import Limits, Listing
from codemode.adapters.frameworks.borrowed import BorrowedTool
from codemode.adapters.frameworks.shelf import Shelf
from codemode.calls.around import Around
from codemode.execution.arguments import check_callback
from codemode.host import HostEvent, Offer, Resources, Toolbox
from codemode.host.tracing import Tracer
from codemode.tools.definition import Raises
from permission import Permissions
from permission.rules import about, narrows


class AdapterOptions(TypedDict, total=False):
    """As on a `Toolbox`, but for the last three.

    `observe` hears of each call and each permission request. With `pause`, a call that needs approval
    pauses the agent in the framework's own way. `store` keeps each `Memory` and each paused program.
    """

    permissions: Permissions
    limits: Limits
    raises: Raises
    resources: Mapping[str, Resources]
    listing: Listing
    around: Iterable[Around]
    tracing: Tracer
    observe: Callable[[HostEvent], object]
    pause: bool
    store: Shelf


class Bridge:
    """A `Toolbox` of borrowed tools. A bad option fails here."""

    def __init__(self, tools: Iterable[BorrowedTool], options: AdapterOptions) -> None:
        if unknown := options.keys() - AdapterOptions.__annotations__.keys():
            raise TypeError(
                f"Unknown option {min(unknown)!r}. There are: {', '.join(AdapterOptions.__annotations__)}"
            )
        self._rest: dict[str, Any] = {**options, "around": tuple(options.get("around", ()))}
        self.observe: Callable[[HostEvent], object] | None = self._rest.pop("observe", None)
        self.pauses: bool = self._rest.pop("pause", False)
        self.store: Shelf | None = self._rest.pop("store", None)
        check_callback("observe", self.observe)
        if not isinstance(self.pauses, bool):
            raise TypeError(f"pause must be True or False, not {self.pauses!r}")
        if self.store is not None and not isinstance(self.store, Shelf):
            raise TypeError(f"store must have async get(key) and set(key, text), unlike {self.store!r}")
        self.toolbox = Toolbox(tools, **self._rest)
        self._rest["permissions"] = self.toolbox.permissions

    def over(self, tools: Iterable[BorrowedTool]) -> "Bridge":
        """The same options, with one step's tools."""
        made = object.__new__(Bridge)
        vars(made).update(vars(self), toolbox=Toolbox(tools, **self._rest))
        return made

    @property
    def offer(self) -> Offer | None:
        """`execute` as the model sees it, unless a rule denies it."""
        return next(iter(self.toolbox.offers(has_state=True)), None)

    def always_allows(self, action: str) -> bool:
        """Rules do not check a direct tool, so the adapter leaves one direct unasked only if this holds."""
        rules = about(self.toolbox.permissions.rules, action)
        return bool(rules) and rules[-1].effect == "allow" and not narrows(rules[-1]) and not rules[-1].when

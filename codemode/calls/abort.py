"""The abort scope: the one way by which a decline stops everything beside it."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from codemode.calls.verdict import Aborted, Tunnel
from effect import Cause, Die


class AbortScope:
    """Scopes nest: a step, a run, a call, and on into any run that the call's tool starts.

    A scope is closed once it, or any scope round it, has a `reason`. Any thread may close one, and the
    change is seen at once. Scopes with equal `owner`s work for one person, so a decline in one closes
    those round it too.
    """

    __slots__ = ("_watchers", "halted", "owner", "parent", "reason")

    def __init__(
        self, owner: object, parent: AbortScope | None = None, halted: Callable[[], bool] | None = None
    ) -> None:
        """`halted` is for a host that keeps the state of its step by itself."""
        self.owner, self.parent, self.halted = owner, parent, halted
        self.reason: Tunnel | Aborted | None = None
        self._watchers: dict[Callable[[], object], None] = {}

    @property
    def is_closed(self) -> bool:
        scope: AbortScope | None = self
        while scope is not None and scope.reason is None:
            scope = scope.parent
        return scope is not None

    @property
    def is_declined(self) -> bool:
        return any(isinstance(scope.reason, Tunnel) for scope in self._outwards())

    @property
    def is_halted(self) -> bool:
        """Whether nothing more may begin. Unlike a closing, a host's `halted` leaves what has begun alone."""
        scope: AbortScope | None = self
        while scope is not None and scope.reason is None and not (scope.halted and scope.halted()):
            scope = scope.parent
        return scope is not None

    def close(self, reason: Tunnel | Aborted) -> None:
        """Close this scope and those inside it. The first reason stands, unless a tunnel follows."""
        _close([self], reason)

    def tunnel(self, defect: object) -> None:
        """Close this scope, and the others out to the last that has the same owner."""
        path = [*self._outwards()]
        while path[-1].owner != self.owner:
            path.pop()
        _close(path, Tunnel(defect, Cause([Die(defect)])))

    def watch(self, watcher: Callable[[], object]) -> Callable[[], None]:
        """Call `watcher` on the closing thread, perhaps more than once. Gives the way to stop that."""
        path = [*self._outwards()]
        for scope in path:
            scope._watchers[watcher] = None

        def unwatch() -> None:
            for scope in path:
                scope._watchers.pop(watcher, None)

        return unwatch

    def _outwards(self) -> Iterator[AbortScope]:
        scope: AbortScope | None = self
        while scope is not None:
            yield scope
            scope = scope.parent


def _close(path: list[AbortScope], reason: Tunnel | Aborted) -> None:
    """From the inside out, and before anyone is woken: a run that finds itself closed also finds why."""
    for scope in path:
        if scope.reason is None or (isinstance(reason, Tunnel) and isinstance(scope.reason, Aborted)):
            scope.reason = reason
    for watcher in [*path[-1]._watchers]:  # Whoever watches a scope inside it watches it too.
        watcher()

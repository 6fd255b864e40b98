"""Puts tool calls together from the fragments in which they stream."""

from collections import deque
from collections.abc import Iterator

import attrs
from returns.result import Success

from codemode.adapters.providers.tools import ToolNames
from codemode.session import ToolCall
from codemode.session.payloads import read_arguments


@attrs.define
class _Draft:
    id: str
    name: str = ""
    fragments: list[str] = attrs.Factory(list)

    @property
    def arguments(self) -> str:
        return "".join(self.fragments)


class CallFragments:
    """Gives each call once, in the order in which they began."""

    def __init__(self, names: ToolNames) -> None:
        self._names = names
        self._by_index: dict[int | None, _Draft] = {}
        self._waiting: deque[_Draft] = deque()

    def add(self, index: int | None, id: str | None, name: str | None, arguments: str | None) -> bool:
        """Take a fragment, and say whether it began a call. Some servers give every call the same index."""
        draft = self._by_index.get(index)
        begins = draft is None or bool(id and name and draft.id and id != draft.id)
        if draft is None or begins:
            draft = self._by_index[index] = _Draft(id or "")
            self._waiting.append(draft)
        draft.name = draft.name or name or ""  # Some servers repeat it in every fragment.
        draft.fragments.append(arguments or "")
        return begins

    def whole(self) -> Iterator[ToolCall]:
        """The calls that may start while the model is still speaking: nothing can follow a closed object."""
        while self._waiting and _is_whole(self._waiting[0]):
            yield self._call(self._waiting.popleft())

    def rest(self, *, cut_short: bool = False) -> Iterator[ToolCall]:
        """All the others. One that was cut before its first argument must not run as a call with none."""
        while self._waiting:
            draft = self._waiting.popleft()
            if self._waiting or not cut_short or draft.arguments.strip():
                yield self._call(draft)

    def _call(self, draft: _Draft) -> ToolCall:
        return ToolCall(draft.id, self._names.from_wire(draft.name), draft.arguments)


def _is_whole(draft: _Draft) -> bool:
    text = draft.arguments
    return bool(draft.name) and text.rstrip().endswith("}") and isinstance(read_arguments(text), Success)

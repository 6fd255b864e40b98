"""A run's journal: what the program observed, and how far each call got, so that it can go on elsewhere.

An entry is a line of JSON, `[kind, ...]`. An `ended` entry has a second line, the call's output.
"""

from __future__ import annotations

from base64 import b64decode, b64encode
from collections.abc import Sequence
from typing import Any, Final, Literal, NamedTuple, Protocol, TypeAlias

from codemode.calls.account import Deed
from codemode.calls.events import Status
from codemode.calls.verdict import LOG, Aborted, Ok, Visible
from codemode.data import Json, pack, unpack
from codemode.diagnostics import Diagnostic
from codemode.engine import ToolPaths
from codemode.tools import Attachment
from codemode.tools.errors import Refused
from effect import Cause, Deferred, Effect, Fail, succeed

FORMAT: Final = 1
MAX_JOURNAL_BYTES: Final = 2**26

RequestState: TypeAlias = Literal["asked", "deferred", "answered", "declined", "withdrawn"]

_STORED: Final = succeed(None)


class Recorder(Protocol):
    """Where a journal is kept, if it must outlive the process."""

    def write(self, entry: bytes) -> None:
        """Queue an entry, in order with whatever else is being stored."""

    def flush(self, durable: bool) -> Effect[None]:
        """Wait until all that is queued is stored, and if `durable`, on disk. It dies if that fails."""

    def drop(self) -> None:
        """Delete the journal. No more entries come."""


class Opening(NamedTuple):
    """All that a model's call begins with."""

    id: str
    session: str
    is_own_session: bool
    name: str
    input: Json
    seed: str
    tool_paths: ToolPaths
    memory: Json


class Ending(NamedTuple):
    status: Status
    error: Diagnostic | None = None
    attachments: tuple[Attachment, ...] = ()
    notes: tuple[str, ...] = ()


class Filed(NamedTuple):
    """A request to a person. `request` and `reply` are written and read by whoever asks."""

    call_id: str
    request: dict[str, Any]
    state: RequestState = "asked"
    reply: Json = None

    @property
    def is_waiting(self) -> bool:
        return self.state in ("asked", "deferred")


class Past:
    """The fold of a journal's entries. Raises `ValueError` for any that this version did not write."""

    def __init__(self, entries: Sequence[bytes] = ()) -> None:
        self.opening: Opening | None = None
        self.observed: list[Json] = []
        self.wanted: dict[int, str] = {}
        """The digest of each call and search that the program made."""
        self.used_ms = 0.0
        self.admitted: dict[str, str] = {}
        self.deeds: dict[str, Deed] = {}
        self.endings: dict[str, Ending] = {}
        self.outputs: dict[str, bytes] = {}
        """Each ending's output, still packed."""
        self.requests: dict[str, Filed] = {}
        self.halted: Literal["declined", "stopped"] | None = None
        self.marks: dict[str, Json] = {}
        """What a tracer left for the next process. No run depends on them."""
        for number, entry in enumerate(entries, 1):
            head, _, output = entry.partition(b"\n")
            try:
                self._take(unpack(head), output)
            except (LookupError, TypeError, ValueError) as error:
                raise ValueError(f"Entry {number} of the journal cannot be read: {error}") from error

    def verdict(self, id: str) -> Ok | Visible | Aborted:
        """On a call that had ended. One that was interrupted had lost a race, and will lose it again."""
        status, error, *_ = self.endings[id]
        if status == "ok":
            return Ok(unpack(self.outputs[id]))
        return Aborted() if error is None else Visible(error, Cause([Fail(Refused(error))]))

    def _take(self, entry: list[Any], output: bytes) -> None:
        match entry:
            case ["opened", format, *fields]:
                if format != FORMAT:
                    raise ValueError(
                        f"it has format {format}, and this version reads format {FORMAT}. Upgrade it"
                    )
                self.opening = Opening(*fields)
            case ["stepped", used_ms, observed, wanted]:
                self.used_ms = used_ms
                self.observed += observed
                self.wanted.update(wanted)
            case ["admitted", id, name]:
                self.admitted[id] = name
            case ["began", id, name, input, read_only]:
                self.deeds[id] = Deed(name, input, read_only)
            case ["unbegun", id]:
                self.deeds.pop(id, None)
            case ["ended", id, status, error, attachments, notes]:
                files = tuple(Attachment(b64decode(data), *rest) for data, *rest in attachments)
                diagnostic = error and Diagnostic(error[0], error[1], None, tuple(error[2]))
                self.endings[id] = Ending(status, diagnostic, files, tuple(notes))
                self.outputs[id] = output
                if id in self.deeds:
                    self.deeds[id] = self.deeds[id]._replace(status=status)
            case ["filed", id, call_id, request]:
                self.requests[id] = Filed(call_id, request)
            case ["moved", id, state, reply]:
                self.requests[id] = self.requests[id]._replace(state=state, reply=reply)
            case ["marked", key, mark]:
                self.marks[key] = mark
            case ["halted", how]:
                self.halted = how
            case _:
                raise ValueError("it is of no known kind")


class Journal:
    """The writing end. `past` is what it held when this process took it up, and the rest is current.

    One that is not `is_kept` writes nothing, and its run cannot pause.
    """

    def __init__(
        self, entries: Sequence[bytes] = (), recorder: Recorder | None = None, *, is_kept: bool
    ) -> None:
        self.past = Past(entries)
        self.requests = dict(self.past.requests)
        self.ended = set(self.past.endings)
        self.entries = [*entries]
        self.is_kept, self.is_bounded = is_kept, True
        self.dropped: Deferred[None] = Deferred()
        self.recorder = recorder
        self._size = sum(map(len, entries))

    def write(self, *entry: object, output: bytes | None = None) -> None:
        if not self.is_kept:
            return None
        try:
            packed = pack(entry) if output is None else b"%b\n%b" % (pack(entry), output)
        except ValueError as error:
            return self.drop(str(error))
        self._size += len(packed)
        if self._size > MAX_JOURNAL_BYTES and self.is_bounded:
            return self.drop(f"it has passed {MAX_JOURNAL_BYTES} bytes")
        self.entries.append(packed)
        if self.recorder is not None:
            self.recorder.write(packed)
        return None

    def flush(self, *, durable: bool) -> Effect[None]:
        return _STORED if self.recorder is None else self.recorder.flush(durable)

    def drop(self, why: str) -> None:
        if self.is_kept:
            LOG.warning("A run's journal is dropped, since %s. The run goes on, but cannot pause.", why)
            self.is_kept, self.entries = False, []
            if self.recorder is not None:
                self.recorder.drop()
            self.dropped.succeed(None)

    def end(self, id: str, ending: Ending, output: bytes = b"null") -> None:
        if self.is_kept:
            self.ended.add(id)
            status, failure, attached, notes = ending
            error = failure and (failure.kind, failure.message, failure.suggestions)
            files = attached and [(b64encode(a.data).decode(), a.media_type, a.name) for a in attached]
            self.write("ended", id, status, error, files, notes, output=output)

    def file(self, id: str, call_id: str, request: dict[str, Any]) -> None:
        self.requests[id] = Filed(call_id, request)
        self.write("filed", id, call_id, request)

    def move(self, id: str, state: RequestState, reply: Json = None) -> None:
        self.requests[id] = self.requests[id]._replace(state=state, reply=reply)
        self.write("moved", id, state, reply)

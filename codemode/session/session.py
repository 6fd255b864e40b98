"""`Session`: one conversation between a user, a model and a toolbox."""

from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping
from functools import partial

import attrs

from codemode.calls.invocation import enclosing
from codemode.execution.ids import new_session_id
from codemode.host import Toolbox
from codemode.session.events import Ending, Event, ExecutionStarted
from codemode.session.following import watch
from codemode.session.in_memory import MemoryStore
from codemode.session.kept import Keeper
from codemode.session.layers import LayeredModel, SessionLayer
from codemode.session.log import SessionLog
from codemode.session.model import Message, Model
from codemode.session.runner import Played, TurnRunner
from codemode.session.shortening.shortener import Shortener
from codemode.session.sitting import Sitting
from codemode.session.state import SessionState
from codemode.session.store import AsyncStore, SessionBusyError, Store, StoreError
from codemode.session.turn import Turn
from codemode.session.writer import LogWriter
from codemode.tools import Attachment
from effect import (
    Backoff,
    Deferred,
    Effect,
    acquire_release,
    attempt_async,
    fail,
    interrupt,
    succeed,
    suspend,
    sync,
)
from permission import Later, Reply
from permission.requests import checked_reply

RETRY_DELAYS = Backoff(retries=4, initial=1, jitter=0.25)


@attrs.define(eq=False)
class _Sent:
    cancelled: Deferred[None]
    ended: Deferred[None] = attrs.Factory(Deferred)
    writer: LogWriter | None = None
    is_detached: bool = False

    @property
    def is_ending(self) -> bool:
        return self.cancelled.done or (self.writer is not None and self.writer.is_finishing)


class Session:
    """A conversation, which goes on from whatever `store` holds under `id`. It runs one turn at a time.

    The `id` also scopes permissions. With none, the session gets a random one. `retry_delays` are the seconds
    to wait before each new try of a request that failed before any output. The history is shortened to
    stay under `max_input_tokens`, and whenever the provider says that it is too long.
    """

    def __init__(
        self,
        model: Model,
        toolbox: Toolbox,
        *,
        store: Store | AsyncStore | None = None,
        id: str | None = None,
        system: str = "",
        max_steps: int = 50,
        retry_delays: Iterable[float] = RETRY_DELAYS,
        max_input_tokens: int | None = None,
    ) -> None:
        if not callable(getattr(model, "stream", None)):
            raise TypeError(f"model must have a stream(request) method, and {model!r} has none")
        if not isinstance(toolbox, Toolbox):
            raise TypeError(f"toolbox must be a Toolbox([...]), not {toolbox!r}")
        if not isinstance(store, AsyncStore | Store | None):
            raise TypeError(f"store must be a Store, such as SqliteStore(path), not {store!r}")
        if not (id is None or (isinstance(id, str) and id)):
            raise ValueError(f"id must be a string that is not empty, not {id!r}")
        if not (isinstance(max_steps, int) and max_steps >= 1):
            raise ValueError(f"max_steps must be a whole number from 1 up, not {max_steps!r}")
        if isinstance(retry_delays, Iterator) or not isinstance(retry_delays, Iterable):
            raise TypeError(f"retry_delays must be a Backoff or a list of seconds, not {retry_delays!r}")
        self._log = SessionLog(MemoryStore() if store is None else store, id or new_session_id())
        self._stores_grants = store is not None and self._log.is_lasting
        self._toolbox = toolbox
        self._layer = toolbox.tracing if isinstance(toolbox.tracing, SessionLayer) else None
        if self._layer is not None:
            model = LayeredModel(self._layer, self.id, model)
        shortener = Shortener(model, retry_delays, max_input_tokens)
        self._runner = TurnRunner(model, system, max_steps, retry_delays, shortener)
        self._running: _Sent | None = None
        self._sent: set[_Sent] = set()  # The running turn, and any that has not yet had its chance to begin.

    @property
    def id(self) -> str:
        return self._log.session

    @property
    def store(self) -> AsyncStore:
        """The store. A plain `Store` is given in a wrapper."""
        return self._log.store

    @property
    def state(self) -> SessionState:
        """What a user interface shows, as of the last stored event.

        A store that is only an `AsyncStore` cannot be read here: it shows the events that were last loaded.
        """
        self._log.refresh()
        return self._log.state

    async def load(self) -> SessionState:
        """Read what other writers have stored, without blocking the loop, and give the `state`."""
        await self._log.load()
        return self._log.state

    @property
    def messages(self) -> tuple[Message, ...]:
        """What the model is sent, up to the last step that ended."""
        self._log.refresh()
        return self._log.history.messages

    def send(
        self,
        text: str,
        *,
        attachments: Iterable[Attachment] = (),
        context: object = None,
        message_id: str | None = None,
    ) -> Turn:
        """A turn to read with `async for`. It first gives up any turn that is paused, or whose process died.

        `context` reaches the tools, and never the model or the store. A message whose `message_id` is stored
        already is not sent again: its turn is resumed, if it has not ended.
        """
        return Turn(
            partial(
                self._play,
                partial(self._runner.send, checked_message(text, attachments, message_id)),
                context,
            )
        )

    def resume(
        self,
        replies: Mapping[str, Reply] | None = None,
        *,
        context: object = None,
        begun_by: int | None = None,
    ) -> Turn:
        """Go on with a turn that is paused, or whose process died. If there is none, it has no events.

        `replies` maps ids of waiting requests to replies. One that equals the stored reply is ignored. For
        any other whose request does not wait, reading the turn raises `ValueError`, and nothing runs.
        With `begun_by`, the `seq` of an event that was seen, a turn that began later is left alone.
        """
        move = partial(self._runner.resume, checked_replies(replies), _checked_seq(begun_by))
        return Turn(partial(self._play, move, context))

    def give_up(self, *, begun_by: int | None = None) -> Turn:
        """End a turn that is paused, or whose process died, as cancelled. Nothing runs.

        `begun_by` is as for `resume`.
        """
        return Turn(partial(self._play, partial(self._runner.give_up, _checked_seq(begun_by)), None))

    def turn(
        self, text: str, *, attachments: Iterable[Attachment] = (), context: object = None
    ) -> Effect[Ending, StoreError]:
        """The turn that `send` gives as an effect, whose value is its last event."""
        play = partial(
            self._play, partial(self._runner.send, checked_message(text, attachments, None)), context
        )
        played = suspend(lambda: play(Deferred(), lambda _: None))
        return played.bind(lambda ending: interrupt() if ending is None else succeed(ending))

    def cancel(self) -> None:
        """Ask this object's running turn, if there is one, to abort its calls and end. This does not wait."""
        for turn in tuple(self._sent):
            turn.cancelled.succeed(None)

    def detach(self) -> None:
        """Stop the running turn without ending it, as a crash would, for another process to `resume`."""
        for turn in tuple(self._sent):
            turn.is_detached = True
            if turn.writer is not None:
                turn.writer.detach()
        self.cancel()

    def events(self, after: int = 0, *, follow: bool = False) -> AsyncIterator[Event]:
        """The events after `seq` number `after`, until no turn runs or, with `follow`, it is deleted."""
        if not (isinstance(after, int) and after >= 0):
            raise ValueError(f"after must be the seq of an event, or 0, not {after!r}")
        return watch(self._log, after, lambda: follow or self._running is not None)

    def _play(
        self,
        move: Callable[[Sitting], Played],
        context: object,
        cancelled: Deferred[None],
        publish: Callable[[Event], object],
    ) -> Played:
        def write(writer: LogWriter) -> Played:
            if sent.is_detached:
                return succeed(None)
            sent.writer, outer = writer, enclosing(self.id)
            # A session that a tool starts for the same person works with the grants of the one outside.
            own = self._toolbox.permissions if outer is None or outer.session != self.id else None
            keeper = Keeper(writer, own, stores_grants=self._stores_grants)
            sitting = Sitting(writer, keeper, self._toolbox, context, cancelled)
            played = suspend(lambda: move(sitting))
            return played if self._layer is None else self._layer.around_turn(sitting, played)

        def when_free() -> Played:
            if self._running is None:
                self._running = sent
                return acquire_release(
                    attempt_async(lambda: LogWriter.open(self._log, publish), StoreError),
                    write,
                    lambda writer, _exit: attempt_async(writer.close, StoreError),
                )
            if self._running.is_ending:  # A user who stops a turn and writes again need not wait between.
                return self._running.ended.wait().then(suspend(when_free))
            return fail(SessionBusyError(self.id))

        def end() -> None:
            self._sent.discard(sent)
            if self._running is sent:
                self._running = None
            sent.ended.succeed(None)
            self._log.notify()

        sent = _Sent(cancelled)
        self._sent.add(sent)
        return suspend(when_free).ensuring(sync(end))


def checked_message(text: str, attachments: Iterable[Attachment], id: str | None) -> ExecutionStarted:
    if not (id is None or (isinstance(id, str) and id)):
        raise ValueError(f"message_id must be a string that is not empty, not {id!r}")
    if not isinstance(text, str):
        raise TypeError(f"A message must be a string, not {text!r}")
    files = tuple(attachments) if isinstance(attachments, Iterable) else None
    if files is None or not all(isinstance(file, Attachment) for file in files):
        raise TypeError("attachments must be a list of Attachment(data, media_type)")
    if not (text.strip() or files):
        raise ValueError("A message must have some text: providers refuse a history with an empty one")
    return ExecutionStarted(text, files, message_id=id)


def checked_replies(replies: Mapping[str, Reply] | None) -> dict[str, Reply]:
    if not (replies is None or (isinstance(replies, Mapping) and all(isinstance(id, str) for id in replies))):
        raise TypeError(f"replies must map each request's id to a reply, not {replies!r}")
    # `Later()` leaves a request waiting, as no reply does.
    return {id: checked_reply(reply) for id, reply in (replies or {}).items() if not isinstance(reply, Later)}


def _checked_seq(begun_by: int | None) -> int | None:
    if not isinstance(begun_by, int | None):
        raise TypeError(f"begun_by must be the seq of an event, not {begun_by!r}")
    return begun_by

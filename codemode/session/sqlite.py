"""The store that keeps events in one SQLite file, which several processes may share."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from hashlib import sha256
from os import PathLike
from pathlib import Path
from threading import RLock
from typing import Self

from codemode.session.events import Event, event_from_json
from codemode.session.store import SessionBusyError, StoreError

APPLICATION_ID = int.from_bytes(b"CdMd")
FORMAT = 1
SCHEMA = """CREATE TABLE events (
    session TEXT NOT NULL,
    seq INTEGER NOT NULL,
    json TEXT NOT NULL,
    PRIMARY KEY (session, seq)
)"""


class SqliteStore:
    """Opens the store at `path`, or makes it. A file that is anything else is refused, and left as it is."""

    def __init__(self, path: str | PathLike[str]) -> None:
        if str(path) in ("", ":memory:"):
            raise StoreError("A SqliteStore needs the path of a file. To keep none, use a MemoryStore.")
        self._path = Path(path).resolve()  # Every name of the file must lead to the same claims.
        self._mutex = RLock()
        with self._doing("open"), ExitStack() as on_failure:
            if self._path.is_file() and self._path.stat().st_size == 1:  # SQLite would take it for empty.
                raise StoreError(f"{self._path} is not a session store: file is not a database.")
            self._db = sqlite3.connect(self._path, isolation_level=None, check_same_thread=False)
            on_failure.callback(self._db.close)
            self._prepare()
            self._use_wal()
            on_failure.pop_all()

    def read(self, session: str, after: int = 0) -> Sequence[Event]:
        query = "SELECT json FROM events WHERE session = ? AND seq > ? ORDER BY seq"
        with self._doing("read"):
            return [
                event_from_json(json.loads(text)) for (text,) in self._db.execute(query, (session, after))
            ]

    def append(self, session: str, event: Event) -> None:
        with self._doing("write to"):
            text = json.dumps(event.to_json(), separators=(",", ":"), allow_nan=False)
            try:
                self._db.execute("INSERT INTO events VALUES (?, ?, ?)", (session, event.seq, text))
            except sqlite3.IntegrityError as error:
                raise SessionBusyError(session) from error

    @contextmanager
    def claim(self, session: str) -> Iterator[None]:
        """Hold SQLite's lock on an empty file: it is portable, and the system frees it if this process dies.

        The file is made and removed under the store's write lock, so nobody locks one that is being removed.
        """
        path = Path(f"{self._path}-turn-{sha256(session.encode()).hexdigest()[:32]}")
        with ExitStack() as held:
            with self._doing("claim a session in"), self._transaction():
                lock = sqlite3.connect(path, timeout=0, isolation_level=None, check_same_thread=False)
                held.callback(lock.close)
                try:
                    lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
                except sqlite3.OperationalError as error:
                    if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                        raise
                    raise SessionBusyError(session) from error
            try:
                yield
            finally:
                with self._doing("release a session in"), self._transaction():
                    lock.close()
                    path.unlink(missing_ok=True)

    def close(self) -> None:
        with self._doing("close"):
            self._db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _prepare(self) -> None:
        with self._transaction():
            owner, version, tables = self._db.execute(
                "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
                " FROM pragma_application_id, pragma_user_version"
            ).fetchone()
            if (owner, version, tables) == (0, 0, 0):
                self._db.execute(SCHEMA)
                self._db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                self._db.execute(f"PRAGMA user_version = {FORMAT}")
            elif owner != APPLICATION_ID:
                raise StoreError(f"{self._path} is not a session store: it is another program's database.")
            elif version > FORMAT:
                raise StoreError(
                    f"{self._path} has format {version}, which is newer than this version's format {FORMAT}. "
                    "Upgrade effect-codemode to open it."
                )

    def _use_wal(self, tries: int = 50) -> None:
        """A commit then survives the death of the process, without waiting for the disk."""
        try:
            self._db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or tries == 1:
                raise
            # Another worker is opening the same new file. The switch does not wait, but a transaction does.
            self._prepare()
            self._use_wal(tries - 1)

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        self._db.execute("BEGIN IMMEDIATE")
        with self._db:
            yield

    @contextmanager
    def _doing(self, verb: str) -> Iterator[None]:
        with self._mutex:
            try:
                yield
            except (sqlite3.Error, OSError, ValueError) as error:
                if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_NOTADB:
                    raise StoreError(f"{self._path} is not a session store: {error}.") from error
                raise StoreError(f"Could not {verb} the session store {self._path}: {error}") from error

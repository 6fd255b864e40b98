"""The command's two outputs. No control character gets through either."""

import io
import logging
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import TYPE_CHECKING, TextIO

from codemode.adapters.display import many_lines

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


class _Sink(io.BytesIO):
    """What lies under a tool's `sys.stdout`, so that its `buffer` and `reconfigure` work."""

    def __init__(self, show: Callable[[str], object]) -> None:
        self._show = show

    def write(self, data: "ReadableBuffer") -> int:
        self._show(str(data, "utf-8", "replace"))
        return memoryview(data).nbytes


class Screen:
    """Results go to stdout. Progress, logs and whatever a tool prints go to stderr."""

    def __init__(self) -> None:
        self._stdout, self._stderr = sys.stdout, sys.stderr
        self._lock = threading.RLock()  # A tool may print from its own thread.
        self._held: list[str] | None = None

    def result(self, text: str) -> None:
        encoding = self._stdout.encoding or "utf-8"
        text = many_lines(text).encode(encoding, "backslashreplace").decode(encoding)
        print(text, file=self._stdout, flush=True)

    def note(self, text: str) -> None:
        self.write(f"{text}\n")

    def write(self, text: str) -> None:
        with self._lock:
            if self._held is None:
                self._show(text)
            else:
                self._held.append(text)

    @contextmanager
    def prompting(self, prompt: str) -> Iterator[Callable[[str], None]]:
        """Hold everything else back, so that what a person answers is the last thing that they were shown.

        It gives a function that writes on the prompt's own line.
        """
        held: list[str] = []
        with self._lock:
            self._held = held
            self._show(prompt)
        try:
            yield self._show
        finally:
            with self._lock:
                self._held = None
                self._show("".join(held))

    @contextmanager
    def capturing_logs(self, *, verbose: bool) -> Iterator[None]:
        handler, ours = logging.StreamHandler(self), logging.getLogger("codemode")
        handler.setFormatter(logging.Formatter("codemode: %(message)s"))
        # The SDK's client logs a traceback for each stray line from a server. We name the failures ourselves.
        sdk = logging.getLogger("mcp.client")
        levels = ours.level, sdk.level
        ours.setLevel(logging.INFO if verbose else logging.WARNING)
        sdk.setLevel(logging.WARNING if verbose else logging.CRITICAL)
        logging.root.addHandler(handler)
        try:
            with redirect_stderr(self._as_file()):
                yield
        finally:
            logging.root.removeHandler(handler)
            ours.setLevel(levels[0])
            sdk.setLevel(levels[1])

    def capturing_prints(self) -> "redirect_stdout[TextIO]":
        return redirect_stdout(self._as_file())

    def _as_file(self) -> TextIO:
        return io.TextIOWrapper(_Sink(self.write), "utf-8", "backslashreplace", "\n", write_through=True)

    def _show(self, text: str) -> None:
        self._stderr.write(many_lines(text))
        self._stderr.flush()

"""The command's two outputs. No control character gets through either."""

import io
import logging
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout

from codemode.adapters.display import many_lines


class Screen(io.TextIOBase):
    """Results go to stdout. As a file it is stderr, for progress, logs and whatever a tool prints."""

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

    def write(self, text: str) -> int:
        with self._lock:
            if self._held is None:
                self._show(text)
            else:
                self._held.append(text)
        return len(text)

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
            with redirect_stderr(self):
                yield
        finally:
            logging.root.removeHandler(handler)
            ours.setLevel(levels[0])
            sdk.setLevel(levels[1])

    def capturing_prints(self) -> "redirect_stdout[Screen]":
        return redirect_stdout(self)

    def _show(self, text: str) -> None:
        self._stderr.write(many_lines(text))
        self._stderr.flush()

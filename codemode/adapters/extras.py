"""Says what to install when an adapter's SDK is missing."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(extra: str, *packages: str) -> Iterator[None]:
    """Wrap an adapter's imports of its SDK, whose top-level `packages` come with `extra`.

    Any other missing module means a broken installation, and keeps its own error.
    """
    try:
        yield
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in packages:
            raise
        raise ModuleNotFoundError(
            f"This adapter needs {error.name}. Install it with: pip install 'effect-codemode[{extra}]'",
            name=error.name,
        ) from error

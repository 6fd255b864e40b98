"""Says which of a provider's failures are worth another try, and when."""

import re
from collections.abc import Mapping

from codemode.session import ModelError

_NUMBER = re.compile(r"\d+(\.\d+)?", re.ASCII)
_LONGEST_MESSAGE = 1000  # A proxy's error is often a whole web page.


def refused(status: int, message: str, headers: Mapping[str, str], *, for_good: bool = False) -> ModelError:
    """An HTTP error. The SDKs retry the same statuses, and obey the same header."""
    advice = headers.get("x-should-retry")
    passing = advice == "true" or (advice != "false" and (status in (408, 409, 429) or status >= 500))
    return ModelError(
        f"The provider answered {status}: {message[:_LONGEST_MESSAGE]}",
        retryable=passing and not for_good,
        retry_after_ms=_retry_after_ms(headers),
    )


def broken(detail: object) -> ModelError:
    """A connection that failed, or a stream that did not reach its end."""
    return ModelError(f"The provider's answer did not arrive whole: {detail}", retryable=True)


def _retry_after_ms(headers: Mapping[str, str]) -> float | None:
    for header, unit_ms in (("retry-after-ms", 1), ("retry-after", 1000)):
        if _NUMBER.fullmatch(value := headers.get(header, "").strip()):
            return float(value) * unit_ms
    return None

"""Trying again after a typed error."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import final

from attrs import field, frozen
from attrs.validators import ge, instance_of, le

from effect._cause import Cause
from effect._clock import sleep
from effect._constructors import suspend
from effect._effect import B, Effect, F, fail_cause


@final
@frozen(kw_only=True)
class Backoff:
    """Delays that grow by `factor` from `initial` to `maximum` seconds, one for each retry.

    `jitter` is the largest share of a delay that chance may take off, so that clients drift apart.

    >>> list(Backoff(retries=4, initial=1, maximum=5))
    [1, 2, 4, 5]
    """

    retries: int = field(default=3, validator=[instance_of(int), ge(0)])
    initial: float = field(default=0.1, validator=ge(0))
    factor: float = field(default=2, validator=ge(1))
    maximum: float = field(default=30, validator=ge(0))
    jitter: float = field(default=0, validator=[ge(0), le(1)])

    def __iter__(self) -> Iterator[float]:
        from random import random  # Most programs never retry, and need not import it.

        delay = min(self.initial, self.maximum)
        for _ in range(self.retries):
            yield delay * (1 - self.jitter * random()) if self.jitter else delay
            delay = min(delay * self.factor, self.maximum)


def retry(
    effect: Effect[B, F], delays: Iterable[float], *, when: Callable[[F], bool] = lambda error: True
) -> Effect[B, F]:
    """Run `effect` again after each of the `delays`, for as long as it fails with errors that `when` accepts.

    A defect or an interruption is never retried. When the delays run out, the last cause stands.
    """
    if isinstance(delays, Iterator) or not isinstance(delays, Iterable):
        raise TypeError(f"delays must be a Backoff or a list of seconds, not {type(delays).__name__}")

    def try_with(remaining: Iterator[float]) -> Effect[B, F]:
        def again(cause: Cause[F]) -> Effect[B, F]:
            errors = cause.failures
            retryable = 0 < len(errors) == len(cause.reasons) and all(map(when, errors))
            if not retryable or (delay := next(remaining, None)) is None:
                return fail_cause(cause)
            return sleep(delay).then(try_with(remaining))

        return effect.catch_cause(again)

    return suspend(lambda: try_with(iter(delays)))

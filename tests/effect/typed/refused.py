"""Programs that mypy must refuse, on the marked lines and with the marked codes."""

from typing import assert_never

from effect import Cause, Die, Effect, Fail, Gen, catch_tag, fail, gen, succeed, timeout


class NotFound: ...


class Denied: ...


def one_error_is_left(lookup: Effect[int, NotFound | Denied]) -> Effect[int]:
    return catch_tag(NotFound)(lookup, lambda error: succeed(0))  # refused: arg-type


@gen
def undeclared_error() -> Gen[None, NotFound]:
    yield from fail(Denied())  # refused: misc


@gen
def undeclared_error_of_a_callee(lookup: Effect[int, Denied]) -> Gen[int]:
    return (yield from lookup)  # refused: misc


@gen
def undeclared_timeout() -> Gen[int]:
    return (yield from timeout(succeed(1), 1))  # refused: misc


def forgotten_interrupt(cause: Cause[NotFound]) -> None:
    for reason in cause.reasons:
        match reason:
            case Fail() | Die():
                pass
            case _:
                assert_never(reason)  # refused: arg-type

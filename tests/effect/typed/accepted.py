"""Programs that mypy must accept, with the types that it must infer."""

from typing import Never, assert_never, assert_type

from returns.io import IOResult
from returns.result import Result

from effect import (
    Cause,
    Die,
    Effect,
    Fail,
    Fiber,
    Gen,
    Interrupt,
    Reason,
    TimedOut,
    attempt,
    catch_tag,
    fail,
    fork,
    from_result,
    gather,
    gen,
    run_sync,
    succeed,
    timeout,
    unsandbox,
)


class NotFound: ...


class Denied: ...


def shapes(lookup: Effect[int, NotFound | Denied], result: Result[int, Denied]) -> None:
    narrowed = catch_tag(NotFound)(lookup, lambda error: succeed(0))
    assert_type(narrowed, Effect[int, Denied])
    assert_type(catch_tag(Denied)(narrowed, lambda error: succeed(0)), Effect[int, Never])
    assert_type(lookup.map(str), Effect[str, NotFound | Denied])
    assert_type(lookup.map_error(repr), Effect[int, str])
    assert_type(lookup.catch(lambda error: succeed("none")), Effect[int | str, Never])
    assert_type(lookup.or_die(), Effect[int, Never])
    assert_type(lookup.sandbox(), Effect[int, Cause[NotFound | Denied]])
    assert_type(unsandbox(narrowed.sandbox()), Effect[int, Denied])
    assert_type(succeed(1).bind(lambda _: narrowed), Effect[int, Denied])
    assert_type(timeout(narrowed, 1), Effect[int, Denied | TimedOut])
    assert_type(fork(narrowed), Effect[Fiber[int, Denied], Never])
    assert_type(gather([narrowed]), Effect[list[int], Denied])
    assert_type(attempt(lambda: int("1"), ValueError), Effect[int, ValueError])
    assert_type(from_result(result), Effect[int, Denied])
    assert_type(run_sync(narrowed), IOResult[int, Cause[Denied]])


def one_error_is_left(lookup: Effect[int, NotFound | Denied]) -> Effect[int, Denied]:
    return catch_tag(NotFound)(lookup, lambda error: succeed(0))


@gen
def declared(lookup: Effect[int, NotFound]) -> Gen[str, NotFound | Denied]:
    number = yield from lookup
    assert_type(number, int)
    if number < 0:
        return (yield from fail(Denied()))
    return str(number)


assert_type(declared(succeed(1)), Effect[str, NotFound | Denied])


def exhaustive(reason: Reason[NotFound]) -> object:
    match reason:
        case Fail(error):
            return assert_type(error, NotFound)
        case Die(defect):
            return defect
        case Interrupt():
            return None
        case _:
            assert_never(reason)

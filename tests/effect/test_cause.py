"""The algebra of causes, and how they are shown."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from effect import Cause, CauseError, Die, Fail, Interrupt

payloads = st.integers(0, 3) | st.lists(st.integers(0, 1), max_size=1)
reasons = st.builds(Fail, payloads) | st.builds(Die, payloads) | st.just(Interrupt())
causes = st.builds(Cause, st.lists(reasons, max_size=4))


@given(causes, causes, causes)
def test_combining_is_associative(a, b, c):
    assert (a + b) + c == a + (b + c)


@given(causes)
def test_the_empty_cause_is_neutral_and_combining_is_idempotent(cause):
    assert Cause() + cause == cause + Cause() == cause + cause == cause


@given(causes, causes)
def test_combining_loses_nothing_and_leaves_no_fail_beside_a_die(a, b):
    both = a + b
    assert all(each in both.failures + both.defects for each in a.failures + b.failures)
    assert all(each in both.defects for each in a.defects + b.defects)
    assert both.is_interrupted == (a.is_interrupted or b.is_interrupted)
    assert not (both.failures and both.defects)
    assert all(both.reasons.count(reason) == 1 for reason in both.reasons)


def test_equal_errors_of_different_types_are_both_kept():
    assert len(Cause([Fail(1), Fail(True), Fail(1.0)]).reasons) == 3


def test_errors_that_refuse_comparison_are_kept():
    class Array:
        def __eq__(self, other):
            raise ValueError("ambiguous")

    first = Array()
    assert len(Cause([Fail(first), Fail(Array()), Fail(first)]).reasons) == 2


def test_defects_come_with_groups_flattened():
    a, b, c = ValueError("a"), KeyError("b"), OSError("c")
    group = ExceptionGroup("outer", [a, ExceptionGroup("inner", [b]), c])
    assert Cause([Die(group), Die("d")]).defects == (a, b, c, "d")


def test_a_cause_holds_only_reasons():
    with pytest.raises(TypeError, match="a Fail, a Die or an Interrupt, not 'oops'"):
        Cause(["oops"])


def test_rendering_shows_every_reason_and_the_traceback():
    def explode():
        raise ValueError("boom")

    with pytest.raises(ValueError) as raised:
        explode()
    text = Cause([Die(raised.value), Die("plain"), Interrupt()]).render()
    assert text.startswith("Die: Traceback")
    assert "in explode" in text
    assert text.endswith("ValueError: boom\nDie: 'plain'\nInterrupt")


def test_one_exception_converts_to_itself():
    error = ValueError()
    assert Cause([Fail(error)]).to_exception() is error


def test_several_reasons_convert_to_a_group():
    error = ValueError()
    group = Cause([Die(error), Die("plain"), Interrupt()]).to_exception()
    assert isinstance(group, ExceptionGroup)
    first, *rest = group.exceptions
    assert first is error
    assert [(type(each), each.reason) for each in rest] == [
        (CauseError, Die("plain")),
        (CauseError, Interrupt()),
    ]

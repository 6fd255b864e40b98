import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.programs import error, value
from tests.stdlib.peer import assert_agrees

TIES = st.builds(lambda n, power: n / 2**power, st.integers(-(10**6), 10**6), st.integers(0, 12))
NUMBERS = st.lists(st.floats() | TIES | st.decimals(-1000, 1000, places=3).map(float), min_size=1).map(
    json.dumps
)


@settings(max_examples=40)
@given(
    NUMBERS, st.sampled_from(["toFixed", "toPrecision", "toExponential"]), st.integers(-1, 101) | st.just("")
)
def test_digits_are_exact_as_in_quickjs(numbers, method, digits):
    kept = numbers if digits != "" else f"{numbers}.filter(spelledAlike)"
    assert_agrees(f"return {kept}.map(x => attempt(() => x.{method}({digits})))")


@settings(max_examples=40)
@given(
    st.lists(st.text("0019xXeEaz.-+ _\xa0", max_size=9), min_size=1),
    st.sampled_from([0, 1, 2, 10, 16, 36, 37]),
)
def test_text_is_parsed_as_in_quickjs(texts, radix):
    assert_agrees(f"return {json.dumps(texts)}.map(text => [parseInt(text, {radix}), parseFloat(text)])")


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("(2.5).toFixed()", "3"),
        ("(2 ** -24).toString()", "5.960464477539063e-8"),
        ("(2 ** 89).toString()", "6.189700196426902e+26"),
        ("(-0.125).toFixed(2)", "-0.13"),
        ("(1.005).toFixed(2)", "1.00"),
        ("(-0.001).toFixed(2)", "-0.00"),
        ("(-0).toFixed(2)", "0.00"),
        ("(999.96).toPrecision(4)", "1000"),
        ("(999.96).toPrecision(3)", "1.00e+3"),
        ("(-255.5).toString(16)", "-ff.8"),
        ("(0.1).toString(3)", "0.0022002200220022002200220022002201"),
        ("(1e21).toString(36)", "5v1j4f4ds7c000"),
    ],
)
def test_formatting_gives_nodes_text(source, text):
    assert value(source) == text


def test_a_long_integer_is_rounded_once():
    assert (
        value('[parseInt("9007199254740993") === 2 ** 53, parseInt("1".repeat(5000)) === Infinity]')
        == [True] * 2
    )


def test_a_number_is_found_after_much_white_space():
    assert value('const text = " ".repeat(1e6) + "-12.5px"; [parseInt(text), parseFloat(text)]') == [
        -12,
        -12.5,
    ]


def test_too_many_digits_is_an_error_that_gives_the_range():
    assert "between 0 and 100" in error("(1).toFixed(101)")["message"]

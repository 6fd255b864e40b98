import json

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.programs import error, value
from tests.stdlib.peer import assert_agrees

EDGES = [0.0, -0.0, 0.5, -0.5, 0.49999999999999994, 2.5, -2.5, 1.0, -1.0, 2.0**52 - 0.5, float("nan")]
NUMBERS = st.lists(st.floats() | st.sampled_from(EDGES), max_size=6).map(json.dumps)


@settings(max_examples=40)
@given(NUMBERS)
def test_exact_functions_agree_with_quickjs(numbers):
    assert_agrees(f"""
        const numbers = {numbers};
        const names = ["round", "floor", "ceil", "trunc", "sign", "fround", "clz32", "sqrt"];
        const [a, b] = numbers;
        return [names.map(name => numbers.map(Math[name])), Math.max(...numbers), Math.min(...numbers),
          Math.max(a, b), Math.min(a, b), Math.imul(a, b)]""")


def test_no_function_fails_outside_its_domain():
    assert_agrees("""
        const names = "acos acosh asin atanh cbrt cos cosh exp expm1 log log10 log1p log2 sin sinh tan";
        const numbers = [-Infinity, -1e300, -2, -1, -0, 0, 1, 1e300, Infinity, NaN];
        return names.split(" ").map(name => numbers.map(Math[name]).map(y => y && y.toPrecision(12)))""")


def test_a_whole_cube_has_a_whole_root():
    assert value("Array.from({length: 500}, (_, n) => n).filter(n => Math.cbrt(n ** 3) !== n)") == []


def test_hypot_does_not_overflow_and_infinity_beats_nan():
    assert value("[Math.hypot(3, 4), Math.hypot(0, 1e300) === 1e300, Math.hypot(NaN, Infinity) > 0]") == [
        5,
        True,
        True,
    ]


def test_the_extreme_of_many_sees_every_one():
    source = """const all = Array(9000).fill(-0).with(8500, 0);
        [Object.is(Math.max(...all), 0), Math.min(...all, -1)]"""
    assert value(source) == [True, -1]


def test_a_precise_sum_loses_nothing_and_takes_only_numbers():
    assert value("Math.sumPrecise([1e308, 1e308, 0.1, -1e308, -1e308])") == 0.1
    assert "only numbers" in error("Math.sumPrecise(['1'])")["message"]


def test_random_numbers_differ_and_lie_in_the_unit_interval():
    numbers = value("Array.from({length: 50}, Math.random)")
    assert len(set(numbers)) == 50
    assert all(0 <= number < 1 for number in numbers)

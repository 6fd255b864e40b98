import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.programs import error, value
from tests.stdlib.peer import assert_agrees


@settings(max_examples=40)
@given(st.integers() | st.integers(-(2**2000), 2**2000), st.integers(2, 36))
def test_text_in_any_radix_reads_back(integer, radix):
    assert int(value(f"({integer}n).toString({radix})"), radix) == integer


@settings(max_examples=40)
@given(st.integers(), st.integers(0, 130))
def test_wrapping_is_modular(integer, bits):
    signed, unsigned = map(
        int, value(f"[BigInt.asIntN, BigInt.asUintN].map(f => String(f({bits}, {integer}n)))")
    )
    assert unsigned == integer % 2**bits == signed % 2**bits
    assert -(2**bits) <= 2 * signed < 2**bits


def test_conversions_agree_with_quickjs():
    assert_agrees(
        "return [1e21, 1.5, NaN, ' 0x1f ', '', '1.0', true, null, [7]].map(v => attempt(() => BigInt(v)))"
    )


def test_a_huge_width_costs_nothing_when_the_number_fits():
    assert value("[BigInt.asIntN(2 ** 53 - 1, -5n) === -5n, BigInt.asUintN(2 ** 53 - 1, 5n) === 5n]") == [
        True,
        True,
    ]


@pytest.mark.parametrize(
    ("source", "words"),
    [("BigInt.asUintN(2 ** 40, -1n)", "Maximum BigInt size"), ("new BigInt(1)", "not a constructor")],
)
def test_misuse_is_named(source, words):
    assert words in error(source)["message"]

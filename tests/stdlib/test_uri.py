import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.programs import error, value
from tests.stdlib.peer import assert_agrees

PIECES = [
    *"a%+ #/~*é€😀\ud83d\ude00",
    *"%41 %2f %23 %25 %4 %zz %C3 %a9 %C3%A9 %E2%82%AC".split(),
    *"%F0%9F%98%80 %C0%80 %ED%A0%80 %F4%90%80%80 %u20AC %u12".split(),
]
TEXTS = st.lists(st.lists(st.sampled_from(PIECES), max_size=4).map("".join), min_size=8).map(json.dumps)
FUNCTIONS = "[encodeURI, encodeURIComponent, decodeURI, decodeURIComponent, escape, unescape]"


@settings(max_examples=30)
@given(TEXTS)
def test_generated_text_is_coded_as_in_quickjs(texts):
    assert_agrees(f"return {texts}.map(text => {FUNCTIONS}.map(code => attempt(() => code(text))))")


def test_each_byte_is_coded_as_in_quickjs():
    assert_agrees(
        f"""const all = String.fromCharCode(...Array(256).keys())
        return {FUNCTIONS}.map(code =>
          [all, encodeURIComponent(all)].map(text => attempt(() => code(text))))"""
    )


def test_long_text_is_never_cut_within_a_character():
    assert_agrees(
        f"""return Array.from({{ length: 13 }}, (_, shift) => ['😀', '%F0%9F%98%80', '%u20AC'].map(tail =>
          {FUNCTIONS}.map(code =>
            attempt(() => code('a'.repeat(1012 + shift) + tail + tail).slice(1010)))))"""
    )


def test_large_text_makes_the_round_trip():
    assert value("const text = 'a b&é😀'.repeat(1e4); decodeURIComponent(encodeURIComponent(text)) === text")


@pytest.mark.parametrize("function", ["encodeURIComponent", "escape"])
def test_an_encoding_that_outgrows_the_memory_limit_ends_the_run(function):
    assert error(f"{function}('€'.repeat(5e5))", max_memory_bytes=2**21)["kind"] == "MemoryLimitExceeded"

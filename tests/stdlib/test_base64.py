import base64
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.programs import error, value


@settings(max_examples=30)
@given(st.binary())
def test_any_bytes_make_the_round_trip(data):
    text, digits = data.decode("latin-1"), base64.b64encode(data).decode()
    assert value(f"[btoa({json.dumps(text)}), atob('{digits}'), atob('{digits.rstrip('=')}')]") == [
        digits,
        text,
        text,
    ]


def test_white_space_and_spare_bits_are_ignored():
    assert value(r"[atob(' Y\nW\tI = '), atob('YR==')]") == ["ab", "a"]


def test_long_text_is_coded_as_a_whole():
    source = r"const text = 'ab\xffd'.repeat(5e4), digits = btoa(text); [digits, atob(digits) === text]"
    assert value(source) == [base64.b64encode(b"ab\xffd" * 50_000).decode(), True]


@pytest.mark.parametrize(
    "call",
    ["btoa('€')", "atob('a')", "atob('YQ=')", "atob('Y=Q=')", "atob('YQ===')", "atob('-_-_')", "atob('éé')"],
)
def test_bad_text_is_an_invalid_character_error(call):
    source = f"try {{ {call} }} catch (thrown) {{ return [thrown instanceof DOMException, thrown.name] }}"
    assert value(source) == [True, "InvalidCharacterError"]


def test_the_argument_may_be_undefined_but_not_missing():
    assert value("btoa(undefined)") == "dW5kZWZpbmVk"
    assert "must be specified" in error("btoa()")["message"]


def test_endless_encoding_ends_at_the_memory_limit():
    assert (
        error("for (let s = 'abc'; ; ) s = btoa(s)", max_memory_bytes=2**22)["kind"] == "MemoryLimitExceeded"
    )

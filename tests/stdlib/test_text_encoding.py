import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.programs import error, value


@settings(max_examples=30)
@given(st.text())
def test_text_is_encoded_as_utf_8(text):
    assert bytes(value(f"[...new TextEncoder().encode({json.dumps(text)})]")) == text.encode()


@settings(max_examples=30)
@given(st.text(), st.sampled_from(["utf-8", "utf-16le", "utf-16be"]))
def test_a_stream_may_be_cut_anywhere(text, encoding):
    source = f"""const decoder = new TextDecoder('{encoding}', {{ ignoreBOM: true }})
        const read = byte => decoder.decode(Uint8Array.of(byte), {{ stream: true }})
        return {list(text.encode(encoding))}.map(read).join('')"""
    assert value(source) == text


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (r"[...new TextEncoder().encode('\ud83d')]", [0xEF, 0xBF, 0xBD]),
        ("new TextEncoder().encodeInto('a😀€', new Uint8Array(7))", {"read": 3, "written": 5}),
        ("new TextDecoder().decode(Uint8Array.of(0xef, 0xbb, 0xbf, 97))", "a"),
        (
            "new TextDecoder().decode(Uint8Array.of(0xe2, 0x82, 97, 0xed, 0xa0, 0xf0))",
            "\ufffda\ufffd\ufffd\ufffd",
        ),
        ("new TextDecoder().decode(Uint8Array.of(97, 98, 99).subarray(1, 2))", "b"),
        ("new TextDecoder().decode(Uint8Array.of(97).buffer)", "a"),
        ("new TextDecoder(' Latin1 ').decode(Uint8Array.of(0x80, 0x81, 0xe9))", "€\x81é"),
        ("const s = 'a😀'.repeat(5e4); new TextDecoder().decode(new TextEncoder().encode(s)) === s", True),
    ],
)
def test_coding_follows_the_web_s_standard(source, expected):
    assert value(source) == expected


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (
            "new TextDecoder('utf-8', { fatal: true }).decode(Uint8Array.of(0xe2))",
            "not valid for encoding utf-8",
        ),
        ("new TextDecoder('shift_jis')", '"shift_jis" encoding is not supported; use one of utf-8'),
        ("new TextDecoder().decode('abc')", "must be an ArrayBuffer"),
        ("new TextEncoder().encodeInto('a', [])", "must be a Uint8Array"),
    ],
)
def test_a_mistake_is_named(source, words):
    assert words in error(source)["message"]


def test_bytes_that_outgrow_the_memory_limit_end_the_run():
    source = "new TextEncoder().encode('€'.repeat(1e6)).length"
    assert error(source, max_memory_bytes=2**22)["kind"] == "MemoryLimitExceeded"

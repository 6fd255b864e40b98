import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.programs import error, value

ANSWERS = [
    (
        "const u = new URL('HTTPS://me:pw@Example.com:8080/a/../b c?x=é#top');"
        "[u.origin, u.protocol, u.username, u.password, u.hostname, u.port, u.pathname, u.search, u.hash]",
        [
            "https://example.com:8080",
            "https:",
            "me",
            "pw",
            "example.com",
            "8080",
            "/b%20c",
            "?x=%C3%A9",
            "#top",
        ],
    ),
    ("`${new URL('../d?q', new URL('http://a.test:80/b/c/'))}`", "http://a.test/b/d?q"),
    (r"new URL('http://bücher.test/😀\ud83d').href", "http://xn--bcher-kva.test/%F0%9F%98%80%EF%BF%BD"),
    (r"new URL('http://a.test/b\0c').pathname", "/b%00c"),
    ("new URL('mailto:a@b.test').origin", "null"),
    ("JSON.stringify([new URL('http://a.test')])", '["http://a.test/"]'),
    (
        "[URL.canParse('/a'), URL.canParse('/a', 'http://b.test'), URL.canParse('http://a.test', '')]",
        [False, True, False],
    ),
    (
        "try { new URL('no') } catch (e) { return [e.name, e.code, e.input] }",
        ["TypeError", "ERR_INVALID_URL", "no"],
    ),
    (
        "const u = new URL('http://a.test:81'); u.port = 'x'; u.pathname = 'p?'; u.hash = 'h'; u.href",
        "http://a.test:81/p%3F#h",
    ),
    ("const u = new URL('http://a.test:81/?q#h'); u.port = u.search = u.hash = ''; u.href", "http://a.test/"),
    (
        "const u = new URL('http://a.test?a=1'); u.searchParams.append('b', 'c d'); u.hash = 'h'; u.href",
        "http://a.test/?a=1&b=c+d#h",
    ),
    ("const u = new URL('http://a.test?a=1'); u.searchParams.delete('a'); u.href", "http://a.test/"),
    (
        "const u = new URL('http://a.test'), p = u.searchParams; p.set('a', 1); u.search = 'b=2'; [...p]",
        [["b", "2"]],
    ),
    ("[...new URL('http://a.test??a').searchParams]", [["?a", ""]]),
    ("[...new URLSearchParams('?a=1=2&&b&=+%zz%E2')]", [["a", "1=2"], ["b", ""], ["", " %zz\ufffd"]]),
    ("`${new URLSearchParams({ a: [1, 2], b: undefined, c: '~*!' })}`", "a=1%2C2&b=undefined&c=%7E*%21"),
    ("`${new URLSearchParams(new Map([['a', 1]]))}`", "a=1"),
    ("const p = new URLSearchParams('b=1&a=2&b=3'); p.set('b', 4); `${p}`", "b=4&a=2"),
    ("const p = new URLSearchParams('b=2&a=3&b=1'); p.sort(); `${p}`", "a=3&b=2&b=1"),
    (
        "const p = new URLSearchParams('a=1&a=2'); p.delete('a', 1);"
        "[p.size, p.getAll('a'), p.has('a', 1), p.get('b')]",
        [1, ["2"], False, None],
    ),
    (
        "const p = new URLSearchParams('a&b&c'), seen = [];"
        "p.forEach((_, k) => { seen.push(k); p.delete('b') }); seen",
        ["a", "c"],
    ),
]


@pytest.mark.parametrize(("source", "expected"), ANSWERS)
def test_urls_give_nodes_answer(source, expected):
    assert value(source) == expected


@settings(max_examples=30)
@given(st.lists(st.lists(st.text(), min_size=2, max_size=2), max_size=4))
def test_any_pairs_make_the_round_trip_through_a_url(pairs):
    source = f"[...new URL('http://a.test/?' + new URLSearchParams({json.dumps(pairs)})).searchParams]"
    assert value(source) == pairs


def test_a_long_value_is_never_cut_within_a_character():
    source = """Array.from({ length: 14 }, (_, shift) =>
        new URLSearchParams(`k=${'a'.repeat(1011 + shift)}%F0%9F%98%80😀`).get('k').slice(1011 + shift))"""
    assert value(source) == ["😀😀"] * 14


def test_many_parameters_can_be_added_and_sorted():
    source = """const u = new URL('http://a.test')
        for (let i = 0; i < 5000; i++) u.searchParams.append(i % 7, i)
        u.searchParams.sort()
        return [...new URL(u.href).searchParams.values()].map(Number)"""
    assert value(source) == sorted(range(5000), key=lambda i: i % 7)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("new URL('http://a.test/' + 'a'.repeat(3e6))", "at most 2097152 characters"),
        ("new URL('http://a.test').href = 'no'", "Invalid URL"),
        ("new URLSearchParams([['a']])", "[name, value]"),
        ("new URLSearchParams().append('a')", "must be specified"),
    ],
)
def test_a_mistake_is_named(source, words):
    assert words in error(source)["message"]

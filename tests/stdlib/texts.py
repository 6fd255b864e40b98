"""Generated texts and regular expressions, over small alphabets so that they often match."""

from hypothesis import strategies as st

_PLAIN = [*"aaabbcABks1 -_\n"]
_WIDE = [*"éÉßſ\u212aΣσς\xa0\u2028", "😀", "😁", "𐐀", "𐐨", "\ud83d", "\ude00"]

ASCII_TEXTS = st.lists(st.sampled_from(_PLAIN), max_size=10).map("".join)
TEXTS = ASCII_TEXTS | st.lists(st.sampled_from(_PLAIN + _WIDE), max_size=10).map("".join)

_ATOMS = r"""
    a a a b b c A k s 1 - . . \d \D \w \W \s \S \n [ab] [^a] [a-c] [^] [] [\w\s] [^\W1] [^\n] [A-z]
    é ſ σ 😀 𐐀 \ud83d \ude00 \u{1F600} [😀-😁] [^😀] [\ud800-\udfff] \p{L} \P{Lu} \1 \2 \k<n>
""".split()
_ANCHORS = ["^", "$", r"\b", r"\B"]
_COUNTS = ["", "", "*", "+", "?", "*?", "+?", "??", "{2}", "{0,2}", "{1,}", "{1,2}?", "{0}"]


def _joined(*parts):
    return st.tuples(*(st.just(part) if isinstance(part, str) else part for part in parts)).map("".join)


def _choices(terms):
    series = st.lists(terms, min_size=1, max_size=3).map("".join)
    return series | _joined(series, "|", series | st.just(""))


def _terms(depth):
    counts = st.sampled_from(_COUNTS)
    simple = _joined(st.sampled_from(_ATOMS), counts)
    if not depth:
        return st.one_of(simple, st.sampled_from(_ATOMS + 3 * _ANCHORS))
    body = _choices(_terms(depth - 1))
    group = _joined(st.sampled_from(["(", "(", "(", "(?:", "(?:", "(?<n>"]), body, ")", counts)
    look = _joined(st.sampled_from(["(?=", "(?!", "(?<=", "(?<!"]), body, ")")
    return st.one_of(simple, _terms(0), group, look)


PATTERNS = _choices(_terms(2))
FLAGS = _joined(*(st.sampled_from(["", "", flag]) for flag in "dgimsuy"))

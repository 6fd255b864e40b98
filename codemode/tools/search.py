"""Ranking tools for a plain-language query, in any script, in the manner of BM25."""

from __future__ import annotations

import math
import re
import unicodedata
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Final, TypeAlias

Terms: TypeAlias = Mapping[str, float]
"""How much each term says about one tool."""

_MAX_QUERY_LENGTH: Final = 1000
_MAX_QUERY_TERMS: Final = 32
_MAX_COMPLETIONS: Final = 16
_MAX_TEXT_LENGTH: Final = 2000
_NEAR: Final = 0.5
"""What a synonym or a prefix is worth, beside the word itself."""

_CAMEL_HUMP: Final = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_ASCII_WORD: Final = re.compile(r"[a-z0-9]+")
_ACCENT: Final = re.compile("[\u0300-\u036f]")
_UNSPACED: Final = re.compile(
    "([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+)"
)
"""Thai, Lao, Burmese, Khmer, Japanese, Chinese and Korean, where spaces do not mark off words."""
_ENDING: Final = re.compile(r"(?<=\w{3})(?:ions?|ings?|ed|(?<![su])s)$")
_DOUBLED: Final = re.compile(r"(\w)\1$")

_FILLER: Final = frozenset({
    "a", "an", "and", "are", "as", "at", "be", "by", "can", "do", "does", "for", "from", "how", "i", "in",
    "is", "it", "its", "me", "my", "need", "of", "on", "or", "our", "please", "that", "the", "their", "this",
    "to", "want", "we", "what", "which", "with", "you", "your",
})  # fmt: skip
_SYNONYMS: Final = (
    "get fetch read retrieve show view lookup load",
    "list all browse enumerate",
    "search find query lookup",
    "create add new make insert open",
    "update edit change modify set rename",
    "delete remove erase drop destroy",
    "send post publish",
    "cancel stop abort",
    "run execute start launch",
    "folder directory",
)
"""Verbs that APIs use for the same thing."""


def index(name: str, namespace: str, description: str, fields: str) -> Terms:
    """A word counts most in a tool's name. Repeating it adds less and less, and so does a long text."""
    counts: dict[str, float] = {}
    parts = ((name, 4.0, 0.1), (namespace, 3.0, 0.025), (description, 2.0, 0.025), (fields, 0.6, 0.025))
    for text, weight, dilution in parts:
        found = Counter(_terms(text[:_MAX_TEXT_LENGTH]))
        share = weight / (0.8 + dilution * found.total())
        for term, count in found.items():
            counts[term] = counts.get(term, 0.0) + count * share
    return {term: count / (count + 2) for term, count in counts.items()}


def rank(query: str, tools: Sequence[Terms]) -> list[int]:
    """The positions of the tools that match, best first, and in their given order when equal."""
    terms = [*dict.fromkeys(_terms(query[:_MAX_QUERY_LENGTH]))]
    telling = [term for term in terms if term not in map(_stem, _FILLER)]
    vocabulary = sorted(set[str]().union(*tools))
    readings = [_readings(term, vocabulary) for term in (telling or terms)[:_MAX_QUERY_TERMS]]
    holders: dict[str, list[int]] = {word: [] for reading in readings for word in reading}
    for position, known in enumerate(tools):
        for word in holders.keys() & known.keys():
            holders[word].append(position)
    scores: dict[int, float] = {}
    for reading in readings:
        matches: dict[int, float] = {}
        for word, worth in reading.items():
            for position in holders[word]:
                matches[position] = max(matches.get(position, 0.0), worth * tools[position][word])
        rarity = math.log(1 + len(tools) / (len(matches) + 0.5))
        for position, weight in matches.items():
            scores[position] = scores.get(position, 0.0) + rarity * weight
    return sorted(scores, key=lambda position: (-scores[position], position))


def _readings(term: str, vocabulary: Sequence[str]) -> dict[str, float]:
    """The words that a term may stand for. One that no tool uses may be a word cut short or drawn out."""
    groups = ([_stem(word) for word in group.split()] for group in _SYNONYMS)
    near = [word for group in groups if term in group for word in group]
    following = vocabulary[(start := bisect_left(vocabulary, term)) : start + _MAX_COMPLETIONS]
    if term not in following and len(term) >= 3:
        near += [word for word in following if word.startswith(term)]
        near += [term[:length] for length in range(4, min(len(term), 20))]
    return {**dict.fromkeys(near, _NEAR), term: 1.0}


def _terms(text: str) -> Iterator[str]:
    for word in _words(text):
        if _UNSPACED.match(word):
            yield from (word[start : start + 2] for start in range(len(word) - 1))
            yield from (each for each in word if len(word) == 1 or "\u3400" <= each <= "\u9fff")
        else:
            yield _stem(word)


def _words(text: str) -> list[str]:
    """A name such as `GitHub` is a word, and so is each of its parts."""
    humped = [word for word in text.split() if _CAMEL_HUMP.search(word)]
    whole = [part for word in humped for part in re.split(r"[\W_]", word) if _CAMEL_HUMP.search(part)]
    text = " ".join([_CAMEL_HUMP.sub(" ", text), *whole]).casefold()
    if text.isascii():
        return _ASCII_WORD.findall(text)
    text = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))
    spaced = "".join(each if unicodedata.category(each)[0] in "LMN" else " " for each in text)
    return _UNSPACED.sub(r" \1 ", spaced).split()


@lru_cache(maxsize=8192)
def _stem(word: str) -> str:
    """Crude, but the same for the query and the tools. Other alphabets inflect at the end too."""
    if not word.isascii():
        return word[:5]
    stem = _ENDING.sub("", word)
    if len(stem) > 3:
        stem = _DOUBLED.sub(r"\1", stem.removesuffix("e"))
    return f"{stem[:-1]}i" if len(stem) > 2 and stem.endswith("y") else stem

"""Programs as models write them give Node's answer."""

import json

import pytest

from tests.language.corpus import ANSWERS, PROGRAMS
from tests.programs import error, value

NODE = dict(map(json.loads, ANSWERS.read_text().splitlines()))
KNOWN_DIFFERENCES = {
    "async/event-target": "EventTarget is not defined",
    "text/legacy-regexp-captures": "RegExp.$1 is not supported",
}


@pytest.mark.parametrize("name", KNOWN_DIFFERENCES)
def test_a_known_difference_is_an_error_that_names_what_is_missing(name):
    assert KNOWN_DIFFERENCES[name] in error(PROGRAMS[name])["message"]


@pytest.mark.parametrize("name", [name for name in PROGRAMS if name not in KNOWN_DIFFERENCES])
def test_gives_nodes_answer(name):
    assert json.dumps(value(PROGRAMS[name])) == json.dumps(NODE[name])  # As text, so the keys' order counts.

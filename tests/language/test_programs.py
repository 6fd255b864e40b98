"""Programs as models write them give Node's answer."""

import json

import pytest

from tests.language.corpus import ANSWERS, PROGRAMS
from tests.programs import value

NODE = dict(map(json.loads, ANSWERS.read_text().splitlines()))


@pytest.mark.parametrize("name", PROGRAMS)
def test_gives_nodes_answer(name):
    assert json.dumps(value(PROGRAMS[name])) == json.dumps(NODE[name])  # As text, so the keys' order counts.

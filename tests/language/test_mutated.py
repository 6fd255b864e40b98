"""However wrong a program is, its outcome shows nothing of Python or of the host."""

from random import Random

import pytest

from tests.language.mutation import leak, mutated
from tests.programs import outcome


@pytest.mark.parametrize("seed", range(4))
def test_a_spoiled_program_gives_a_value_or_a_diagnostic(seed, caplog):
    random, endings = Random(seed), set()
    for _ in range(250):
        source = mutated(random)
        result = outcome(source, timeout_ms=200)
        # A bug in the interpreter is hidden from the model, so only the log would show it.
        assert (leak(source, result), caplog.text) == (None, ""), source
        endings.add("ok" if result["ok"] else result["error"]["kind"])
    assert {"ok", "ParseError", "ExecutionFailure"} <= endings


def test_a_leak_would_be_noticed():
    assert leak("null.x", {"error": {"message": "'NoneType' object has no attribute 'x'"}}) == "NoneType"

from uuid import UUID

import pytest

from tests.programs import error, value


def test_uuids_are_of_version_4_and_differ():
    first, second = value("return [crypto.randomUUID(), crypto.randomUUID()]")
    assert first != second
    assert (str(UUID(first)), UUID(first).version) == (first, 4)


def test_random_values_fill_only_the_view():
    source = """const all = new Uint32Array(10), view = all.subarray(1, 9)
        return [crypto.getRandomValues(view) === view, view.some(n => n > 0), all[0], all[9]]"""
    assert value(source) == [True, True, 0, 0]


@pytest.mark.parametrize(
    ("array", "name"),
    [
        ("[1]", "TypeMismatchError"),
        ("new Float64Array(1)", "TypeMismatchError"),
        ("new Uint8Array(65537)", "QuotaExceededError"),
    ],
)
def test_a_wrong_array_is_refused(array, name):
    assert name in error(f"crypto.getRandomValues({array})")["message"]

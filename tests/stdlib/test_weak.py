import pytest

from tests.programs import error, value


def test_a_weak_map_goes_by_identity():
    source = """const key = {}, map = new WeakMap([[key, 1], [Object, 2]])
        return [map.get(key), map.get({}), map.get(Object), map.has(1), map.delete(key), map.delete(key)]"""
    assert value(source) == [1, None, 2, False, True, False]


def test_a_weak_set_takes_a_symbol():
    assert value("const s = Symbol(), set = new WeakSet([s]); return [set.has(s), set.has(Symbol())]") == [
        True,
        False,
    ]


def test_a_weak_ref_gives_its_target():
    assert value("return new WeakRef({ a: 1 }).deref()") == {"a": 1}


@pytest.mark.parametrize(
    "source",
    [
        "new WeakMap().set('key', 1)",
        "new WeakSet().add(Symbol.for('registered'))",
        "new WeakRef(1)",
        "WeakMap.prototype.has.call(new WeakSet(), {})",
    ],
)
def test_a_wrong_key_or_receiver_is_a_type_error(source):
    assert "TypeError" in error(source)["message"]

import json

import quickjs
from hypothesis import given
from hypothesis import strategies as st

from tests.programs import error, value

KEYS = st.sampled_from(["0", "-0", "1", "1n", "true", "'1'", "NaN", "null", "undefined", "map"])
STEPS = st.one_of(
    KEYS.map("map.set({}, seen.length)".format),
    KEYS.map("seen.push(map.delete({}))".format),
    KEYS.map("seen.push(map.get({}))".format),
    st.sampled_from(
        [
            "seen.push(String(walk.next().value))",
            "walk = map.entries()",
            "map.clear()",
            "for (let i = 2; i < 90; i++) map.set(i, i)",
            "for (let i = 2; i < 85; i++) map.delete(i)",
        ]
    ),
)


@given(st.lists(STEPS, max_size=25))
def test_a_map_that_changes_under_its_iterator_behaves_as_in_quickjs(steps):
    body = f"""const map = new Map(), seen = []; let walk = map.entries(); {"; ".join(steps)};
        return JSON.stringify([seen, map.size, [...walk].map(String)])"""
    assert json.loads(value(body)) == json.loads(quickjs.Context().eval(f"(() => {{ {body} }})()"))


def test_keys_are_the_same_by_same_value_zero():
    source = """
        const long = "x".repeat(2000), map = new Map([1, 1n, true, "1", NaN, 0 / 0, -0, 0].map(k => [k, k]))
        map.set(long + "y", "found")
        return [map.size, Object.is([...map.keys()][5], 0), map.get("x".repeat(1999) + "xy")]"""
    assert value(source) == [7, True, "found"]


def test_for_each_visits_what_is_added_and_not_what_is_deleted():
    source = """
        const map = new Map([[0, 0], ["never", 0]]), seen = []
        map.forEach((_, k) => {
            seen.push(k); map.delete("never"); map.delete(k)
            if (k < 199) map.set(k + 1)
        })
        return seen"""
    assert value(source) == list(range(200))


def test_a_cache_evicts_its_oldest_key():
    source = """
        const cache = new Map()
        for (let i = 0; i < 1000; i++) if (cache.set(i, i).size > 3) cache.delete(cache.keys().next().value)
        return [...cache.values()]"""
    assert value(source) == [997, 998, 999]


def test_group_by_keeps_keys_as_they_are():
    assert value("return [...Map.groupBy([1, 2, 3], n => n % 2 > 0)]") == [[True, [1, 3]], [False, [2]]]


def test_get_or_insert_keeps_the_first_value():
    source = "const m = new Map(); return [m.getOrInsert('a', 1), m.getOrInsertComputed('a', () => 2)]"
    assert value(source) == [1, 1]


def test_a_subclass_is_filled_through_its_own_set():
    source = (
        "class Twice extends Map { set(k, v) { return super.set(k, 2 * v) } } return new Twice([['a', 1]])"
    )
    assert value(source) == {"a": 2}


def test_an_entry_must_be_an_object():
    assert "Iterator value 1 is not an entry object" in error("new Map([1])")["message"]


def test_a_map_that_grows_under_for_each_meets_the_time_limit():
    source = "const m = new Map([[0, 0]]); m.forEach((_, k) => m.set(k + 1, 0))"
    assert error(source, timeout_ms=50)["kind"] == "TimeoutExceeded"

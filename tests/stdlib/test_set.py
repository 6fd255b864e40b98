import quickjs
from hypothesis import given
from hypothesis import strategies as st

from tests.programs import error, value

MEMBERS = st.lists(st.sampled_from(["0", "-0", "1", "1n", "true", "'a'", "NaN", "null"])).map(", ".join)


@given(MEMBERS, MEMBERS)
def test_the_set_methods_give_quickjs_s_members_in_its_order(left, right):
    body = f"""const a = new Set([{left}]), b = new Set([{right}])
        const sets = [a.union(b), a.intersection(b), a.difference(b), a.symmetricDifference(b)]
        const shown = sets.map(set => [...set].map(each => typeof each + each))
        return JSON.stringify([shown, a.isSubsetOf(b), a.isSupersetOf(b), a.isDisjointFrom(b)])"""
    assert value(body) == quickjs.Context().eval(f"(() => {{ {body} }})()")


def test_a_map_serves_as_a_set_of_its_keys():
    assert value("return new Set([1, 2, 3]).intersection(new Map([[2, 'x']]))") == [2]


def test_an_array_in_place_of_a_set_says_what_to_pass():
    assert "new Set(array)" in error("new Set().union([1])")["message"]


def test_a_loop_sees_members_added_during_it():
    assert value("const s = new Set([1]); for (const n of s) if (n < 4) s.add(n + 1); return s") == [
        1,
        2,
        3,
        4,
    ]


def test_a_method_refuses_another_kind_of_receiver():
    assert "incompatible receiver #<Map>" in error("Set.prototype.add.call(new Map(), 1)")["message"]


def test_an_endless_set_like_meets_the_time_limit():
    source = "new Set().union({ size: 1, has() {}, keys: () => ({ next: () => ({}) }) })"
    assert error(source, timeout_ms=50)["kind"] == "TimeoutExceeded"

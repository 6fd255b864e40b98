import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.programs import error, value
from tests.stdlib.peer import assert_agrees, programs

_SOURCE = """
const source = (name, length) => {
  let i = 0;
  return Iterator.from({
    next: () => (log.push(name + i), {done: i === length, value: i++}),
    return: () => (log.push(name + " closed"), {}),
  });
};
const fail = x => { if (x === 2) throw "two"; return x };
"""
_LAZY = ["map((x, i) => x + i)", "map(fail)", "filter(x => x % 2)", "take(2)", "take(0)", "drop(2)",
         "flatMap(x => [x, x])"]  # fmt: skip
_EAGER = ["toArray()", "some(x => x > 1)", "every(x => x < 2)", "find((x, i) => i === 1)", "forEach(fail)",
          "reduce((sum, x, i) => sum + x * i, 1)", "next()", "return()"]  # fmt: skip


@given(st.integers(0, 5), st.lists(st.sampled_from(_LAZY), min_size=1, max_size=3), st.sampled_from(_EAGER))
def test_pipelines_pull_and_close_as_in_quickjs(length, stages, end):
    assert_agrees(f"{_SOURCE} return attempt(() => source('outer', {length}).{'.'.join(stages)}.{end})")


@programs(
    a_bad_argument_is_refused="""
        return [it => it.map(1), it => it.take(-1), it => it.drop(NaN), it => it.flatMap(() => "ab").next(),
          it => it.drop(1).reduce(() => 0)].map(use => attempt(() => use([1].values())))""",
    a_running_helper_cannot_be_entered="""
        const helper = [1].values().map(() => helper.next());
        return [attempt(() => helper.next()), helper.next()]""",
    iterator_is_abstract="""
        class Ones extends Iterator { next() { return {value: 1, done: false} } }
        return [attempt(() => new Iterator()), new Ones().take(2).toArray()]""",
    from_wraps_only_what_lacks_the_helpers="""
        const own = [].values();
        return [Iterator.from(own) === own, Iterator.from("ab").toArray(),
          attempt(() => Iterator.from(1))]""",
    concat_opens_each_iterable_in_turn="""
        const lazy = {*[Symbol.iterator]() { log.push("opened"); yield 3 }};
        const all = Iterator.concat([1, 2], lazy);
        return [all.next(), [...log], all.toArray(), attempt(() => Iterator.concat("ab"))]""",
)
def test_agrees_with_quickjs(body):
    assert_agrees(body)


def test_flat_map_closes_only_the_iterators_that_are_open():
    source = f"""const log = []; {_SOURCE}
        source("outer", 9).flatMap(() => source("inner", 1)).take(2).toArray();
        return log"""
    assert value(source) == ["outer0", "inner0", "inner1", "outer1", "inner0", "inner closed", "outer closed"]


@pytest.mark.parametrize(
    "use",
    [
        "toArray()",
        "drop(Infinity).next()",
        "filter(Boolean).next()",
        "flatMap(() => []).next()",
        "find(Boolean)",
    ],
)
def test_an_endless_iterator_is_interrupted(use):
    assert error(f"Iterator.from({{next: Object}}).{use}", timeout_ms=30)["kind"] == "TimeoutExceeded"


def test_a_very_long_pipeline_is_a_range_error():
    source = "let it = [1].values(); for (let i = 0; i < 20000; i++) it = it.drop(0); it.next()"
    assert "RangeError" in error(source)["message"]

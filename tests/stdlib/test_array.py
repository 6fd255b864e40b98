import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.programs import error, value
from tests.stdlib.peer import assert_agrees, programs

_ELEMENTS = st.sampled_from(
    ["1", "-0", "0", "10", "2", "NaN", "true", "1n", "'1'", "null", "undefined", "[1, [2]]"]
)
_POSITIONS = st.sampled_from(["0", "1", "2", "-1", "-2", "1.5", "9", "-Infinity", "NaN", "undefined", "'1'"])
_MEDDLING = st.sampled_from(["0", "0", "o.length = 2", "delete o[2]", "o[4] = 7", "[].shift.call(o)"])
_CALLBACKS = st.builds(
    "(x, i, third) => {{ log.push(x, i); if (log.length === 2) {}; return {} }}".format,
    _MEDDLING,
    st.sampled_from(["x", "!x", "i > 1", "[x, [i]]", "NaN"]),
)


def _calls(names, *arguments):
    return st.builds(
        lambda name, given, count: (name, given[:count]),
        st.sampled_from(names.split()),
        st.tuples(*arguments),
        st.sampled_from([len(arguments), *range(len(arguments))]),
    )


_CALLS = st.one_of(
    _calls("pop shift reverse toReversed sort toSorted toString join flat at", _POSITIONS),
    _calls("sort toSorted toString"),
    _calls("push unshift concat", _ELEMENTS, _ELEMENTS),
    _calls("indexOf lastIndexOf includes fill", _ELEMENTS, _POSITIONS, _POSITIONS),
    _calls("slice copyWithin with", _POSITIONS, _POSITIONS, _POSITIONS),
    _calls("splice toSpliced", _POSITIONS, _POSITIONS, _ELEMENTS, _ELEMENTS),
    _calls("forEach map filter some every flatMap", _CALLBACKS),
    _calls("find findIndex findLast findLastIndex reduce reduceRight", _CALLBACKS, _ELEMENTS),
)
_RECEIVERS = """[
  a => a, a => (delete a[1], a), a => ({...a, length: a.length}), a => (class extends Array {}).from(a),
  a => Array(a.length), a => Object.seal(a),
]"""
"""A dense array takes the quick paths, and the others take the general ones."""


@settings(max_examples=200)
@given(st.lists(_ELEMENTS, max_size=5), _CALLS)
def test_methods_agree_with_quickjs_on_every_kind_of_receiver(elements, call):
    name, arguments = call
    assert_agrees(f"""
        return {_RECEIVERS}.map(make => {{
          const o = make([{", ".join(elements)}]);
          log.length = 0;
          return [attempt(() => [].{name}.call({", ".join(["o", *arguments])})), o, [...log]];
        }})""")


@programs(
    one_number_is_a_length="""
        return [Array(2), Array("2"), new Array(1, 2), Array.of(2), attempt(() => Array(1.5)),
          attempt(() => Array(-1))]""",
    from_takes_iterables_and_array_likes="""
        return [Array.from("ab"), Array.from({length: 2}, (x, i) => [x, i]), Array.from({length: 2, 1: "b"}),
          Array.from([1, , 2]), Array.from(1), attempt(() => Array.from(null))]""",
    from_closes_the_iterator_when_the_mapper_throws="""
        function* all() { try { yield 1 } finally { log.push("closed") } }
        return attempt(() => Array.from(all(), () => { throw 1 }))""",
    from_async_awaits_in_turn="""
        async function* all() { try { yield 1; yield 2 } finally { log.push("closed") } }
        return [await Array.fromAsync(all(), async (x, i) => x + i),
          await Array.fromAsync([Promise.resolve(1), 2]),
          await Array.fromAsync({length: 1, 0: Promise.resolve(3)}),
          await Array.fromAsync(all(), () => Promise.reject(4)).catch(e => e),
          await Array.fromAsync().catch(e => e)]""",
    species_decides_the_kind_of_result="""
        class Mine extends Array {}
        const a = Mine.of(1, 2);
        return [a.map(x => x), a.filter(x => x), a.slice(), a.concat(), a.flat(), a.toSorted(), a.splice(0)]
          .map(each => each instanceof Mine)""",
    concat_spreads_on_request="""
        const closed = Object.assign([1], {[Symbol.isConcatSpreadable]: false});
        return [0].concat(closed, {length: 2, 1: "b", [Symbol.isConcatSpreadable]: true}, [, 1])""",
    iterators_see_changes="""
        const a = [1, 2], entries = a.entries();
        entries.next();
        a.push(3);
        return [[...entries], [...Array(2).keys()], [...[].values.call({length: 1, 0: "x"})]]""",
    an_argument_may_shrink_the_array="""
        return ["slice", "splice", "fill", "includes", "indexOf", "toSpliced", "copyWithin"].map(name => {
          const a = [1, 2, 3, 4];
          return [a[name](undefined, {valueOf() { a.length = 1; return 2 }}), a];
        })""",
    lengths_stop_at_the_largest_safe_integer="""
        const o = {length: 2 ** 53, [2 ** 53 - 2]: "last"};
        return [attempt(() => [].push.call(o, 1)), [].lastIndexOf.call(o, "last"), [].pop.call(o), o]""",
)
def test_agrees_with_quickjs(body):
    assert_agrees(body)


def test_steps_that_run_in_slices_lose_no_element():
    source = """
        const a = Array.from({length: 34001}, (_, i) => i);
        return [a.toReversed(), a.slice(5, -5), [0].concat(a), a.indexOf(33999), a.slice().fill(0, 3, -3),
          a.join()]"""
    a = list(range(34001))
    filled = a[:3] + [0] * (len(a) - 6) + a[-3:]
    assert value(source) == [a[::-1], a[5:-5], [0, *a], 33999, filled, ",".join(map(str, a))]


def test_an_array_within_itself_joins_as_empty():
    assert value("const a = [1]; a.push([a, 2]); return [a.join('-'), `${a}`]") == ["1-,2", "1,,2"]


@pytest.mark.parametrize("call", ["flat(Infinity)", "join()"])
def test_deep_nesting_is_a_range_error(call):
    assert "RangeError" in error(f"let a = []; for (let i = 0; i < 20000; i++) a = [a]; a.{call}")["message"]


@pytest.mark.parametrize(
    "call",
    ["forEach f", "indexOf 1", "includes 1", "lastIndexOf 1", "reduceRight f", "findLast f",
     "reverse f", "shift f", "fill 1", "copyWithin 1", "sort f", "flat 1", "filter f"],
)  # fmt: skip
def test_a_walk_over_a_huge_array_like_is_interrupted(call):
    name, argument = call.split()
    failure = error(f"const f = () => 0; [].{name}.call({{length: 2 ** 53}}, {argument})", timeout_ms=30)
    assert failure["kind"] == "TimeoutExceeded"


@pytest.mark.parametrize(
    "source",
    ["Array(1e9).fill(0)", "Array(1e9).toSorted()", "Array(1e9).with(0, 1)", "Array.from({length: 1e9})",
     "Array(1e8).join()", "Array(1000).fill('x'.repeat(1e5)).join()",
     "let a = [1]; for (;;) a = a.concat(a)"],
)  # fmt: skip
def test_a_huge_result_is_charged_before_it_is_made(source):
    assert error(source, max_memory_bytes=2**23)["kind"] == "MemoryLimitExceeded"

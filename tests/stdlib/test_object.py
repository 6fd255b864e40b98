from hypothesis import given
from hypothesis import strategies as st

from tests.programs import error, value
from tests.stdlib.peer import assert_agrees, programs


@programs(
    keys_put_indices_first="""
        const o = {b: 1, 10: 2, a: 3, 2: 4, [Symbol()]: 5};
        return [Object.keys(o), Object.values(o), Object.entries(o),
          Object.getOwnPropertySymbols(o).length]""",
    entries_skip_what_a_getter_deletes="""
        const o = {get a() { delete o.b; o.d = 4; return 1 }, b: 2, c: 3};
        return Object.entries(o)""",
    primitives_are_boxed="""
        return [Object.keys("ab"), Object.entries(5), Object.getOwnPropertyNames("a"), typeof Object(1n),
          attempt(() => Object.keys(null))]""",
    assign_runs_setters_and_stops_at_a_read_only_property="""
        const target = {set a(v) { log.push(v) }};
        Object.defineProperty(target, "c", {value: 0});
        return [attempt(() => Object.assign(target, null, {a: 1, b: 2}, "x", {c: 3, d: 4})), target]""",
    from_entries_closes_the_iterator_on_a_bad_entry="""
        function* entries() { try { yield ["a", 1]; yield 2 } finally { log.push("closed") } }
        return [attempt(() => Object.fromEntries(entries())), Object.fromEntries([[1, 2], {0: "k"}])]""",
    from_entries_makes_proto_an_own_key="""
        const o = Object.fromEntries([["__proto__", {x: 1}]]);
        return [o.x, Object.hasOwn(o, "__proto__")]""",
    groups_have_no_prototype="""
        const groups = Object.groupBy([1, 2, 3, 4], (n, i) => n % 2 ? "odd" : i);
        return [groups, Object.getPrototypeOf(groups)]""",
    a_frozen_array_refuses_every_change="""
        const a = Object.freeze([2, 1]);
        return [attempt(() => a.push(1)), attempt(() => a.pop()), attempt(() => a.sort()), a.map(n => n * 2),
          Object.isFrozen(a), Object.getOwnPropertyDescriptors(a)]""",
    a_sealed_object_stays_writable="""
        const o = Object.seal({a: 1});
        o.a = 2;
        return [o, Object.isSealed(o), Object.isFrozen(o), attempt(() => delete o.a)]""",
    a_prototype_cycle_is_refused="""
        const a = {}, b = Object.create(a);
        return [attempt(() => Object.setPrototypeOf(a, b)), attempt(() => a.__proto__ = b),
          a.isPrototypeOf(b)]""",
    to_string_names_the_kind="""
        return [undefined, null, 1, "", true, [], {}, () => {}, new Error(), 1n, Symbol(), Promise.resolve(),
          {[Symbol.toStringTag]: "Mine"}, (function () { return arguments })()]
          .map(v => Object.prototype.toString.call(v))""",
    legacy_accessors_are_found_through_the_chain="""
        const o = {}, getter = () => 1;
        o.__defineGetter__("a", getter);
        return [Object.create(o).__lookupGetter__("a") === getter, o.__lookupSetter__("a"), o]""",
)
def test_agrees_with_quickjs(body):
    assert_agrees(body)


_DESCRIPTORS = st.lists(
    st.sampled_from(
        [
            f"{flag}: {state}"
            for flag in ("writable", "enumerable", "configurable")
            for state in ("true", "false")
        ]
        + ["value: 1", "value: 2", "get: f", "get: undefined", "set: f"]
    ),
    max_size=3,
).map(lambda fields: f"{{{', '.join(fields)}}}")


@given(st.sampled_from(["{}", "{0: 1}", "[]", "[1]", "Object('a')"]), st.lists(_DESCRIPTORS, max_size=3))
def test_redefinitions_agree_with_quickjs(start, descriptors):
    assert_agrees(f"""
        const f = () => 7, o = {start};
        for (const each of [{", ".join(descriptors)}])
          log.push(attempt(() => Object.getOwnPropertyDescriptor(Object.defineProperty(o, 0, each), 0)));
        return o""")


def test_define_properties_reads_every_descriptor_before_defining():
    source = """
        const o = {};
        try { Object.defineProperties(o, {a: {value: 1}, b: {get: 1}}) }
        catch (e) { return [e.name, "a" in o] }"""
    assert value(source) == ["TypeError", False]


def test_no_function_can_change_a_built_in():
    source = """
        const changes = [
          o => Object.assign(o, {x: 1}), o => Object.defineProperty(o, "x", {value: 1}),
          o => Object.setPrototypeOf(o, {x: 1}), o => o.__defineGetter__("x", () => 1),
          o => Error.captureStackTrace(o), o => [].push.call(o, 1), o => [].unshift.call(o, 1),
        ];
        return [Object.prototype, Array.prototype, Object, [].map].flatMap(
          o => changes.map(change => { try { change(o) } catch (e) { return e.name } }))"""
    assert value(source) == ["TypeError"] * 28


def test_the_keys_of_a_huge_string_are_charged_before_they_are_made():
    failure = error("Object.keys('x'.repeat(1e7))", max_memory_bytes=2**25)
    assert failure["kind"] == "MemoryLimitExceeded"

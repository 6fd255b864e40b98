import pytest

from tests.programs import error, value


def test_cycles_and_shared_parts_are_kept_and_nothing_is_shared_with_the_source():
    source = """const part = [1], all = { a: part, b: new Map([[part, new Set([part])]]) }; all.self = all
        const copy = structuredClone(all)
        return [copy.self === copy, copy.b.get(copy.a).has(copy.a), copy.a !== part, copy.a]"""
    assert value(source) == [True, True, True, [1]]


@pytest.mark.parametrize(
    ("source", "check"),
    [
        ("new Date(5)", "copy.getTime() === 5"),
        ("Object.assign(/a/gi, { lastIndex: 2 })", "`${copy}` === '/a/gi' && copy.lastIndex === 0"),
        ("new RangeError('x', { cause: [1] })", "copy instanceof RangeError && copy.cause[0] === 1"),
        ("new DOMException('x', 'AbortError')", "copy.code === 20 && copy.message === 'x'"),
        ("Object(1n)", "copy.valueOf() === 1n"),
        ("Object.assign([1, , 3, ,], { x: 1 })", "copy.length === 4 && Object.keys(copy) == '0,2,x'"),
        ("Object.freeze([1, 2])", "copy.push(3) === 3"),
        ("new (class { get a() { return 1 } b = -0 })()", "!('a' in copy) && Object.is(copy.b, -0)"),
        ("{ get a() { delete this.b; return 1 }, b: 2 }", "Object.keys(copy) == 'a'"),
        ("new Uint16Array([1, 2, 3]).subarray(1)", "copy == '2,3' && copy.buffer !== original.buffer"),
        ("new DataView(new Uint8Array([1, 2]).buffer, 1)", "copy.getUint8(0) === 2"),
    ],
)
def test_a_value_keeps_its_kind(source, check):
    program = (
        f"const original = {source}, copy = structuredClone(original); return copy !== original && {check}"
    )
    assert value(program) is True


@pytest.mark.parametrize("source", ["{ f() {} }", "[Symbol()]", "Promise.resolve()", "new WeakMap()"])
def test_what_is_not_data_is_a_data_clone_error(source):
    assert "DataCloneError" in error(f"structuredClone({source})")["message"]


def test_transfer_is_refused_by_name():
    assert '"transfer"' in error("structuredClone(1, { transfer: [new ArrayBuffer(1)] })")["message"]


def test_nesting_without_end_is_a_range_error():
    source = "const deeper = () => ({ get next() { return deeper() } }); structuredClone(deeper())"
    assert "RangeError" in error(source)["message"]

from tests.programs import error, value
from tests.stdlib.peer import assert_agrees, programs


@programs(
    call_and_apply_pass_the_receiver_unboxed="""
        function f(...rest) { return [typeof this, rest] }
        return [f.call(1, 2), f.apply("s", {length: 2, 0: 1}), f.apply(undefined, null),
          attempt(() => f.apply(0, 1))]""",
    bind_derives_the_name_and_length="""
        const bound = function f(a, b, c) { return [this, a, b] }.bind(1, 2).bind(9);
        return [bound.name, bound.length, bound(3), "prototype" in bound]""",
    a_bound_class_constructs_its_target="""
        class A { constructor(x, y) { this.made = [x, y, new.target === A] } }
        const Bound = A.bind(null, 1);
        return [new Bound(2), new A() instanceof Bound, attempt(() => new ((() => {}).bind()))]""",
    to_string_gives_the_text="""
        return [(a,  b) => "é😀".length, class A { m() {} }, {async *g() {}}.g]
          .map(f => f.toString()).map(text => [text, text.length])""",
)
def test_agrees_with_quickjs(body):
    assert_agrees(body)


def test_a_built_in_has_no_text():
    assert value("return String(Object.keys)") == "function keys() { [native code] }"


def test_code_cannot_be_made_from_text():
    for source in ("Function('return 1')", "new Function('return 1')", "(() => {}).constructor('return 1')"):
        assert "Code cannot be made from text" in error(source)["message"]


def test_a_long_chain_of_bound_functions_overflows_as_a_range_error():
    source = """
        let f = () => 1;
        for (let i = 0; i < 100000; i++) f = f.bind(null);
        try { return f() } catch (e) { return e.name }"""
    assert value(source) == "RangeError"


def test_apply_refuses_a_huge_array_like():
    assert "RangeError" in error("(() => {}).apply(null, {length: 2 ** 40})")["message"]

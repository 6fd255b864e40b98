from tests.programs import error, value
from tests.stdlib.peer import assert_agrees, programs


@programs(
    each_kind_inherits_from_error="""
        return [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError].map(Kind =>
          [String(Kind("x")), new Kind() instanceof Error, Object.getPrototypeOf(Kind) === Error])""",
    a_cause_is_kept_but_not_listed="""
        const e = new Error("x", {cause: undefined});
        return ["cause" in e, "cause" in new Error("x", {}), Object.keys(e),
          Object.hasOwn(Error(), "message")]""",
    an_aggregate_lists_an_iterable="""
        const e = new AggregateError("ab", "both", {cause: 1});
        return [e.errors, e.message, e.cause, attempt(() => AggregateError())]""",
    to_string_leaves_out_empty_parts="""
        return [{}, {name: ""}, {message: 1}, {name: "", message: "m"}]
          .map(o => Error.prototype.toString.call(o))""",
    is_error_ignores_the_prototype="""
        return [new (class extends Error {})(), Object.create(Error.prototype), 1].map(Error.isError)""",
)
def test_agrees_with_quickjs(body):
    assert_agrees(body)


_CLASSES = """class Base extends Error { constructor(m) { super(m); this.name = "Mine" } }
class Mine extends Base { constructor() { super("no"); %s } }
function fail() {
  throw new Mine();
}
"""


def test_a_subclass_error_is_located_where_it_is_made():
    assert error(_CLASSES % "" + "fail()")["location"]["line"] == 4


def test_capture_stack_trace_leaves_out_the_constructor():
    source = _CLASSES % "Error.captureStackTrace(this, Mine)" + "try { fail() } catch (e) { return e.stack }"
    heading, top = value(source).split("\n")[:2]
    assert heading == "Mine: no"
    assert top.startswith("    at fail (program:4:")

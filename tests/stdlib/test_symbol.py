from tests.stdlib.peer import assert_agrees, programs


@programs(
    descriptions_are_optional="""
        return [Symbol(), Symbol(""), Symbol(1), Symbol.iterator].map(s => [s.description, s.toString()])""",
    only_registered_symbols_have_keys="""
        return [Symbol.for("a") === Symbol.for("a"), Symbol.keyFor(Symbol.for("a")),
          Symbol.keyFor(Symbol("a")),
          attempt(() => Symbol.keyFor("a"))]""",
    symbols_are_not_converted_silently="""
        const s = Symbol();
        return [attempt(() => `${s}`), attempt(() => +s), attempt(() => new Symbol()), Object(s) == s]""",
)
def test_agrees_with_quickjs(body):
    assert_agrees(body)

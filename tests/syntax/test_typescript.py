"""Types are erased, what runs is kept, and the grammar's misreadings do not reach a program."""

import pytest

from tests.programs import value


def test_types_are_erased():
    source = """
    interface Row { id: number }
    type Pair<T> = [T, T];
    declare const missing: number;
    function first(rows: Row[]): Row;
    function first<T extends Row>(this: void, rows: readonly T[], _?: number): T { return rows[0]! }
    abstract class Base { abstract size: number; abstract grow(): void; declare tag: string }
    class Box<T> extends Base implements Row { readonly id: number = 1; size!: number; grow(): void {} }
    const pair = <Pair<number>>[1, 2] satisfies number[] as const;
    return [first<Row>([new Box<string>()]).id, pair, Object.keys(new Box()), first.length];
    """
    assert value(source) == [1, [1, 2], ["id", "size"], 2]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("1 + o!.n * 2", 7),
        ("1 + o.n! * 2", 7),
        ("!o!.n", False),
        ("-o!.n", -3),
        ("1 || 0 as number && 0", 1),
        ("(await f<number>(4)) + 1", 5),
        ("typeof f<number>(4)", "object"),
        ("o.none?.a!.b", None),
        ("[o.n < -1, o.n < +4]", [False, True]),
        ("o.n ?.5 : 1", 0.5),
        ("(() => { label: 1 })()", None),
        ("String.raw`C:\\users\\xavier`", "C:\\users\\xavier"),
    ],
)
def test_an_expression_means_what_it_does_to_typescript(expression, expected):
    assert value(f"const o = {{ n: 3 }}, f = async x => x; return {expression}") == expected


def test_a_line_after_an_arrows_block_starts_a_statement():
    assert value("let n = 0; const f = () => { n += 1 }\n[1, 2].forEach(f)\nreturn n") == 2


def test_enums_count_map_back_and_merge():
    source = "enum E { A, B = A + 5, C, D = 'd' } enum E { F = C * 2 } return E"
    assert value(source) == {
        "0": "A",
        "5": "B",
        "6": "C",
        "12": "F",
        "A": 0,
        "B": 5,
        "C": 6,
        "D": "d",
        "F": 12,
    }


def test_namespaces_export_live_bindings_and_merge():
    source = """
    namespace A.B { export let n = 1; const hidden = 2; export function bump() { n += hidden } }
    namespace Types { export type T = number }
    function f() {} namespace f { export const tag = "t" }
    A.B.bump(); A.B.n *= 2; A.B.bump();
    return [A.B.n, A.B.hidden, typeof Types, f.tag];
    """
    assert value(source) == [8, None, "undefined", "t"]


def test_parameter_properties_are_set_before_the_fields():
    source = """
    class A { twice = this.a * 2; constructor(public a: number, private readonly b = 2) {} }
    class B extends A { constructor(protected c: string) { super(4) } }
    return new B("c");
    """
    assert value(source) == {"a": 4, "b": 2, "twice": 8, "c": "c"}

"""An uncaught error says where it happened, in which functions, and what was wrong."""

import pytest

from tests.programs import error


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("const user = {}; user.address.city", "Cannot read properties of undefined (reading 'city')"),
        ("const user = null; user.name = 1", "Cannot set properties of null (setting 'name')"),
        ("const page = {rows: {}}; page.rows.map(x => x)", "page.rows.map is not a function"),
        ("const total = 1; new total()", "total is not a constructor"),
        ("const page = {}; for (const row of page.rows);", "page.rows is not iterable"),
        ("const page = {}; const {id} = page.first", "Cannot destructure property 'id' of 'page.first'"),
        ("const total = 1; total++", "Assignment to constant variable"),
        ("return totl", "totl is not defined"),
        ("total; let total", "Cannot access 'total' before initialization"),
    ],
)
def test_the_wording_names_what_the_program_wrote(source, message):
    assert message in error(source)["message"].splitlines()[0]


def test_each_call_is_named_with_its_line_and_column():
    source = """\
class Cart {
  total(items: Item[]): number {
    return items.reduce(function add(sum, item) { return sum + item.price.net }, 0);
  }
}
const checkOut = async () => { await null; return new Cart().total([{}]) };
return await checkOut();
"""
    diagnostic = error(source)
    assert diagnostic["location"] == {"line": 3, "column": 75}
    assert diagnostic["message"].splitlines()[1:4] == [
        "    at add (program:3:75)",
        "    at Cart.total (program:3:18)",
        "    at checkOut (program:6:62)",
    ]


@pytest.mark.parametrize(
    ("source", "line", "column"),
    [
        ("```ts\nconst a = 1;\n  missing;\n```", 3, 3),
        ("const a = 1;\r\n\r\n  missing;", 3, 3),
        ("type A = {\n  a: 1 };\nconst é: string = 'é'; missing;", 3, 24),
        ("setTimeout(() =>\n  missing);\nawait new Promise(done => setTimeout(done, 9))", 2, 3),
    ],
)
def test_the_place_is_in_the_text_as_it_was_sent(source, line, column):
    assert error(source)["location"] == {"line": line, "column": column}

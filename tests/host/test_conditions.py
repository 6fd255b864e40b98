"""What a rule sees of a call: conditions, shell commands and spellings."""

import uuid
from collections.abc import Iterable
from decimal import Decimal

import pytest
from pydantic import BaseModel

from codemode import tool
from codemode.host import Toolbox
from permission import Always, DeclinedError, Permissions, Rule
from tests.host.shop import ALLOW, Shop


async def test_a_condition_sees_the_converted_input_and_fails_closed():
    small = Rule("*", "*", "allow", when=lambda request: Decimal(request.input["amount"]) < 50)
    shop = Shop(small)
    sent = ["{order: 1}", "{order: 1, amount: '4.90e1'}", "{order: 1, amount: 50}"]
    assert [await shop.ruling(f"await tools.refund({each})") for each in sent] == ["allow", "allow", "ask"]
    assert (await shop.run("await tools.look({})")).error.message == "Tool execution failed"


async def test_a_conditional_deny_hides_no_tool():
    shop = Shop(ALLOW, Rule("refund", "*", "deny", when=lambda request: request.input["order"] == 13))
    assert "refund" in shop.toolbox.instructions()
    assert [await shop.ruling(f"await tools.refund({{order: {n}}})") for n in (12, 13)] == ["allow", "deny"]


async def test_a_rule_and_the_handler_both_get_the_items_of_a_lazy_field():
    class Batch(BaseModel):
        ids: Iterable[int]

    @tool
    async def total(batch: Batch) -> int:
        return sum(batch.ids)

    rule = Rule("*", "*", "allow", when=lambda request: request.input == {"batch": {"ids": [1, 2]}})
    toolbox = Toolbox([total], permissions=Permissions([rule]))
    assert (await toolbox.run("return tools.total({batch: {ids: [1, 2]}})")).value == 3


@pytest.mark.parametrize(
    ("command", "ruling"),
    [
        ("git status", "allow"),
        ("git status && git log | git shortlog", "allow"),
        ("git status; rm x", "deny"),
        ("git $(rm x)", "deny"),
        ("git status; ls", "ask"),
        ("git log > .bashrc", "ask"),
        ("git 'unclosed", "ask"),
        (["git status", "git log"], "allow"),
        (["rm", "x"], "deny"),
    ],
)
async def test_each_command_in_a_shell_line_is_checked(command, ruling):
    shop = Shop(Rule("sh", "git *", "allow"), Rule("sh", "rm *", "deny"))
    assert await shop.ruling(f"await tools.sh({{command: {command!r}}})") == ruling


async def test_always_for_a_doubtful_command_grants_that_text_alone():
    shop = Shop(Rule("sh", "git *", "allow"), replies=[Always()])
    for _ in range(2):
        assert (await shop.run("await tools.sh({command: 'git log > a'})", session="s")).ok
    with pytest.raises(DeclinedError):
        await shop.run("await tools.sh({command: 'git log > b'})", session="s")


@pytest.mark.parametrize(
    ("rules", "path", "ruling"),
    [
        ([ALLOW, Rule("read", "*.env", "deny")], [{"name": "a"}, {"deep": [{"name": "x/../.env"}]}], "deny"),
        ([Rule("read", "src/*", "allow")], {"from": "src/a", "to": "src/b", "line": 3}, "allow"),
        ([ALLOW, Rule("read", "*.env", "deny")], {".env": "text"}, "deny"),
        ([Rule("read", "src/*", "allow")], {"/etc/passwd": "src/a"}, "ask"),
        ([ALLOW, Rule("read", "666", "deny")], [{"id": 666}], "deny"),
        ([ALLOW, Rule("read", "*..*", "deny")], "a/../b", "deny"),
        ([ALLOW, Rule("read", "./*", "ask")], "./a", "ask"),
        ([Rule("*", "*", "deny"), Rule("read", "src/*", "allow")], "./src/a", "allow"),
        ([Rule("read", "src/*", "allow")], "src/../a", "ask"),
    ],
)
async def test_rules_match_the_strings_inside_objects_and_object_to_the_spelling_sent(rules, path, ruling):
    assert await Shop(*rules).ruling(f"await tools.read({{path: {path!r}}})") == ruling


async def test_a_deny_that_is_written_as_a_model_spells_it_holds():
    kept = str(uuid.UUID(int=0xABC)).upper()

    @tool(resources=["id"])
    async def remove(id: uuid.UUID) -> None: ...

    toolbox = Toolbox([remove], permissions=Permissions([ALLOW, Rule("remove", kept, "deny")]))
    assert not (await toolbox.run(f"await tools.remove({{id: '{kept}'}})")).ok


@pytest.mark.parametrize(
    ("rules", "is_hidden"),
    [
        ([("sh", "rm *", "deny"), ("sh", "*", "allow")], True),
        ([("fs.read", "*.env", "deny"), ("fs.*", "*", "ask")], True),
        ([("sh", "git push *", "deny"), ("sh", "git *", "allow")], True),
        ([("sh", "*", "allow"), ("sh", "rm *", "deny")], False),
        ([("sh", "a*", "deny"), ("sh", "a?", "allow")], False),
        ([("sh", "rm *", "deny"), ("*", "*", "deny")], False),
        ([("execute", "*", "ask"), ("*", "*", "allow")], False),
    ],
)
def test_a_rule_that_a_later_one_wholly_hides_is_warned_of(rules, is_hidden, caplog):
    Permissions([Rule(*rule) for rule in rules])
    assert (f"{Rule(*rules[0])} never applies" in caplog.text) is is_hidden

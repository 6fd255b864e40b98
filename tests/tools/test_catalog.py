"""Instructions stay in their budget and search finds the right tool, also among 2,000."""

import itertools
import json
import random

import pytest

from codemode import CodeMode, Tool
from codemode.tools import Catalog

SERVICES = (
    "github", "gitlab", "jira", "linear", "slack", "discord", "stripe", "shopify", "notion", "drive",
    "dropbox", "zendesk", "hubspot", "salesforce", "asana", "trello", "zoom", "figma", "sentry", "datadog",
)  # fmt: skip
THINGS = (
    "issue", "comment", "user", "team", "invoice", "refund", "webhook", "label", "project", "channel",
    "message", "file", "folder", "repository", "subscription", "customer", "calendarEvent", "apiKey",
    "category", "address",
)  # fmt: skip
VERBS = {
    "get": "Retrieve a single {} by its identifier.",
    "list": "List every {} in the workspace, a page at a time.",
    "create": "Create a new {}.",
    "update": "Update the fields of an existing {}.",
    "delete": "Permanently delete a {}. This cannot be undone.",
}
SCHEMA = {"type": "object", "properties": {"id": {"type": "string"}, "workspace": {"type": "string"}}}


@pytest.fixture(scope="module")
def tools():
    return [
        Tool(
            f"{service}.{verb}{thing[0].upper()}{thing[1:]}",
            print,
            description=about.format(thing),
            input_schema=SCHEMA,
        )
        for service, thing, (verb, about) in itertools.product(SERVICES, THINGS, VERBS.items())
    ]


@pytest.fixture(scope="module")
def mode(tools):
    return CodeMode(tools)


def search(mode, given):
    outcome = mode.run_sync(f"return search({json.dumps(given)})")
    assert outcome.ok, outcome.error
    return outcome.value


def paths(page):
    return [item["path"] for item in page["items"]]


@pytest.mark.parametrize("max_tokens", [500, 2000, 10_000])
def test_instructions_fill_their_budget_and_say_that_they_are_partial(mode, max_tokens):
    text = mode.instructions(max_tokens)
    assert 3.6 * max_tokens < len(text.encode()) <= 4 * max_tokens
    assert f"partial: {text.count('): Promise<')} of 2000 tools" in text


def test_namespaces_share_the_budget_in_turn(mode):
    counts = [mode.instructions().count(f"\ntools.{service}.") for service in SERVICES]
    assert min(counts) >= 1 and max(counts) - min(counts) <= 1


def test_instructions_do_not_depend_on_the_order_of_tools(mode, tools):
    assert CodeMode(random.Random(1).sample(tools, len(tools))).instructions() == mode.instructions()


def test_neither_many_namespaces_nor_one_huge_tool_break_the_budget():
    huge = Tool("a.huge", print, description="é" * 50_000, input_schema={"enum": list(range(9000))})
    text = CodeMode([huge, *(Tool(f"space{n}.it", print) for n in range(2000))]).instructions()
    assert len(text.encode()) <= 8000
    assert "tools.space0.it" in text


def test_a_small_catalog_is_whole_and_states_the_limits():
    text = CodeMode([Tool("a.b", print, description="Does b.")]).instructions()
    assert text.endswith("all the tools.\n/** Does b. */\ntools.a.b(input?: unknown): Promise<unknown>")
    assert "100 tool calls" in text


@pytest.mark.parametrize(
    ("query", "path"),
    [
        ("open a new issue on GitHub", "github.createIssue"),
        ("I need to remove a Slack channel", "slack.deleteChannel"),
        ("show me all the invoices in stripe", "stripe.listInvoice"),
        ("change a customer's details in Shopify", "shopify.updateCustomer"),
        ("fetch one jira comment", "jira.getComment"),
        ("which repositories are there on gitlab?", "gitlab.listRepository"),
        ("add an event to my zoom calendar", "zoom.createCalendarEvent"),
        ("deleting datadog API keys", "datadog.deleteApiKey"),
        ("make a directory in Dropbox", "dropbox.createFolder"),
        ("list zendesk categories", "zendesk.listCategory"),
        ("edit addresses hubspot", "hubspot.updateAddress"),
        ("get a github repo", "github.getRepository"),
        ("tools.figma.getFile", "figma.getFile"),
    ],
)
def test_search_puts_the_right_tool_in_its_first_five(mode, query, path):
    assert path in paths(search(mode, {"query": query, "limit": 5}))


@pytest.mark.parametrize(
    ("query", "path"),
    [
        ("查询订单", "zh"),
        ("天気", "ja"),
        ("удалить пользователей", "ru"),
        ("CREER FACTURE", "fr"),
        ("मौसम", "hi"),
        ("อากาศ", "th"),
        ("주문", "ko"),
    ],
)
def test_search_works_in_any_script(query, path):
    descriptions = {
        "zh": "根据编号查询一个订单的状态",
        "ja": "今日の天気を調べる",
        "ru": "Удаляет пользователя",
        "fr": "Créer une facture",
        "hi": "आज का मौसम बताता है",
        "th": "ตรวจสอบสภาพอากาศวันนี้",
        "ko": "주문을 조회합니다",
    }
    mode = CodeMode(Tool(name, print, description=about) for name, about in descriptions.items())
    assert paths(search(mode, query)) == [path]


def test_pages_cover_a_namespace_once(mode):
    found = mode.run_sync("""
        const seen = []
        for (let next = {}; next; ) {
            const page = search({namespace: "zoom", limit: 30, ...next})
            seen.push([page.items.length, page.remaining])
            next = page.next
        }
        return seen""")
    assert found.value == [[30, 70], [30, 40], [30, 10], [10, 0]]


def test_an_item_has_a_path_a_description_and_a_signature(mode):
    signature = "tools.zoom.createUser(input?: { id?: string; workspace?: string }): Promise<unknown>"
    assert search(mode, {"query": "zoom.createUser", "limit": 1})["items"] == [
        {
            "path": "zoom.createUser",
            "description": "Create a new user.",
            "signature": signature,
        }
    ]


def test_a_query_of_small_words_alone_still_finds_a_tool_of_that_name():
    assert paths(search(CodeMode([Tool("users.me", print), Tool("users.list", print)]), "me")) == ["users.me"]


def test_nothing_found_is_an_empty_page(mode):
    assert search(mode, "xylophone") == {"items": [], "remaining": 0, "next": None}


@pytest.mark.parametrize("given", ["{limit: 0}", "{qeury: 'a'}", "[]"])
def test_bad_search_input_gives_the_signature(mode, given):
    error = mode.run_sync(f"search({given})").error
    assert (error.kind, "search(input?" in error.message) == ("InvalidToolInput", True)


def test_a_hidden_tool_is_told_of_nowhere_but_can_be_looked_up():
    whole = Catalog([Tool("fs.read", print), Tool("fs.wipe", print)])
    assert "wipe" in whole.paths["fs"]
    catalog = whole.hiding(lambda tool: tool.path == "fs.wipe")
    told = [catalog.instructions(), catalog.declarations(), catalog.search("wipe"), catalog.nearest("fs.wip")]
    assert "wipe" not in repr([told, catalog.paths])
    assert catalog.get("fs.wipe") is whole.get("fs.wipe") is not None

"""Comparing a program's answer with that of quickjs-ng."""

import json

import pytest
import quickjs

from tests.programs import value

PRELUDE = """
// For some powers of two, quickjs-ng writes a digit more than Node does.
const spelledAlike = n => n === (n | 0) || Math.abs(n) !== 2 ** Math.round(Math.log2(Math.abs(n)));
const show = v =>
  typeof v === "string" ? JSON.stringify(v)
  : typeof v === "bigint" ? v + "n"
  : typeof v === "function" ? "function"
  : Object.is(v, -0) ? "-0"
  : typeof v === "number" && !spelledAlike(v) ? v.toExponential(20)
  : v instanceof Error ? v.name
  : v === null || typeof v !== "object" ? String(v)
  : (Array.isArray(v) ? `[${v.length}]` : "") + `{${Object.keys(v).map(k => k + ":" + show(v[k]))}}`;
const attempt = f => { try { return f() } catch (thrown) { return { thrown } } };
const log = [];
"""
"""`show` keeps what JSON would lose: holes, `undefined`, -0. It drops an error's wording."""


def assert_agrees(body):
    """`body` is that of an async function. What it returns and what it pushes to `log` are compared."""
    source = f"{PRELUDE} return show([await (async () => {{ {body} }})(), log])"
    context = quickjs.Context()
    context.eval(
        f'(async () => {{ "use strict"; {source} }})().then(v => globalThis.answer = JSON.stringify(v))'
    )
    while context.execute_pending_job():
        pass
    assert value(source) == json.loads(context.eval("answer"))


def programs(**bodies):
    """Runs a test once for each body, under the name of its behaviour."""
    return pytest.mark.parametrize("body", bodies.values(), ids=bodies.keys())

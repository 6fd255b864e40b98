import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from codemode import CodeMode, Tool
from tests.programs import error, outcome
from tests.stdlib.peer import assert_agrees, programs


@programs(
    only_the_first_settlement_counts="""
        return new Promise((resolve, reject) => { resolve(1); reject(2); throw 3 })""",
    finally_keeps_the_outcome_unless_it_throws="""
        return Promise.allSettled([
          Promise.resolve(1).finally(() => 2), Promise.reject(3).finally(() => 4),
          Promise.resolve(5).finally(() => { throw 6 }), Promise.resolve(7).finally(8)])""",
    any_lists_the_reasons_in_order="""
        return Promise.any([Promise.resolve().then(() => { throw 1 }), Promise.reject(2)])
          .catch(e => [e, e.errors])""",
    a_bad_iterable_rejects="""
        return Promise.allSettled(["all", "allSettled", "any", "race"].map(name => Promise[name](1)))""",
    try_catches_a_synchronous_throw="""
        return Promise.allSettled([Promise.try((a, b) => a + b, 1, 2), Promise.try(() => { throw 1 })])""",
    with_resolvers_settles_from_outside="""
        const {promise, resolve} = Promise.withResolvers();
        resolve(1);
        return promise""",
    a_subclass_makes_its_own_kind="""
        class Mine extends Promise {}
        const made = [Mine.resolve(1).then(), Mine.all([1]), Mine.race([1]),
          Mine.resolve(1).finally(() => {})];
        return [made.map(each => each instanceof Mine), await Promise.all(made)]""",
    a_thenable_fills_its_slot_once="""
        const twice = Object.assign(Promise.resolve(), {then(resolve) { resolve(1); resolve(2) }});
        return Promise.all([twice, 3])""",
)
def test_agrees_with_quickjs(body):
    assert_agrees(body)


_PROMISES = st.recursive(
    st.sampled_from(["P.resolve(1)", "P.reject(2)", "P.resolve({then: f => f(3)})", "(async () => 4)()"]),
    lambda inner: st.one_of(
        st.builds("{}.{}(() => {})".format, inner, st.sampled_from(["then", "catch", "finally"]), inner),
        st.builds(
            "P.{}([{}])".format,
            st.sampled_from(["all", "allSettled", "any", "race"]),
            st.lists(inner, max_size=3).map(", ".join),
        ),
    ),
    max_leaves=6,
)


@given(st.sampled_from(["Promise", "class extends Promise {}"]), _PROMISES)
def test_promises_settle_on_the_same_tick_as_in_quickjs(constructor, promise):
    assert_agrees(f"""
        const P = {constructor};
        let tick = 0;
        {promise}.then(value => log.push(tick, value), reason => log.push(tick, {{reason}}));
        for (; tick < 60; tick++) await null""")


@pytest.mark.parametrize(
    "race",
    [
        "Promise.race([tools.slow(), tools.quick()])",
        "Promise.any([tools.slow().then(v => v).finally(() => {}), Promise.reject(0), tools.quick()])",
        "Promise.race([Promise.all([tools.slow()]), tools.quick()])",
        "(class extends Promise {}).race([tools.slow(), tools.quick()])",
    ],
)
async def test_a_call_that_lost_a_race_is_interrupted(race):
    async def slow(_):
        await asyncio.Event().wait()

    async def quick(_):
        return 1

    result = (
        await CodeMode([Tool("slow", slow), Tool("quick", quick)]).run(f"return await {race}")
    ).to_json()
    assert result["value"] == 1
    assert [call["status"] for call in result["toolCalls"]] == ["interrupted", "ok"]


def test_a_rejection_that_a_combinator_took_is_not_reported():
    assert "warnings" not in outcome(
        "return Promise.all([Promise.reject(1), Promise.reject(2)]).catch(e => e)"
    )


def test_an_endless_iterable_of_entrants_is_stopped():
    failure = error("Promise.all((function* () { for (;;) yield 1 })())", timeout_ms=50)
    assert failure["kind"] == "TimeoutExceeded"

"""The laws of `Effect`, over random programs."""

from hypothesis import given, settings
from hypothesis import strategies as st
from returns.io import IOFailure

from effect import (
    Cause,
    Die,
    Fail,
    Interrupt,
    catch_tag,
    fail_cause,
    from_exit,
    gen,
    run_sync,
    succeed,
    sync,
    unsandbox,
    yield_now,
)

numbers = st.integers(0, 4)
reasons = st.builds(Fail, numbers) | st.builds(Die, numbers) | st.just(Interrupt())
causes = st.builds(Cause, st.lists(reasons, min_size=1, max_size=3))
quick = settings(max_examples=40)
trace = []


def traced(number):
    return sync(lambda: trace.append(number) or number)


effects = st.recursive(
    numbers.map(succeed) | numbers.map(traced) | causes.map(fail_cause),
    lambda inner: st.one_of(
        st.builds(lambda a, b: a.then(b), inner, inner),
        st.builds(lambda a, b: a.ensuring(b), inner, inner),
        st.builds(lambda a, b: a.catch(lambda _: b), inner, inner),
        inner.map(yield_now().then),
    ),
    max_leaves=4,
)
arrows = st.lists(effects, min_size=1, max_size=2).map(lambda table: lambda n: table[n % len(table)])
functions = numbers.map(lambda k: lambda n: n * k + 1)


def observe(effect):
    """Two effects are the same when they end alike, and did the same things on the way."""
    trace.clear()
    return run_sync(effect), list(trace)


@quick
@given(effects, functions, functions)
def test_map_is_a_functor(effect, f, g):
    assert observe(effect.map(lambda n: n)) == observe(effect)
    assert observe(effect.map(f).map(g)) == observe(effect.map(lambda n: g(f(n))))


@quick
@given(numbers, arrows, effects)
def test_succeed_is_the_identity_of_bind(number, f, effect):
    assert observe(succeed(number).bind(f)) == observe(f(number))
    assert observe(effect.bind(succeed)) == observe(effect)


@quick
@given(effects, arrows, arrows)
def test_bind_is_associative(effect, f, g):
    assert observe(effect.bind(f).bind(g)) == observe(effect.bind(lambda n: f(n).bind(g)))


@quick
@given(effects, arrows)
def test_gen_agrees_with_bind(effect, f):
    @gen
    def body():
        return (yield from f((yield from effect)))

    assert observe(body()) == observe(effect.bind(f))


@given(causes)
def test_map_error_maps_every_fail_and_keeps_every_die_and_interrupt(cause):
    expected = [Fail(str(each.error)) if isinstance(each, Fail) else each for each in cause.reasons]
    assert run_sync(fail_cause(cause).map_error(str)) == IOFailure(Cause(expected))


@given(causes)
def test_typed_handlers_never_recover_from_a_die_or_a_bare_interrupt(cause):
    effect = fail_cause(cause)
    must_pass = bool(cause.defects) or cause.reasons == (Interrupt(),)
    for handled in (effect.catch(succeed), catch_tag(object)(effect, succeed), effect.or_die()):
        assert (run_sync(handled) == IOFailure(cause)) == must_pass


@quick
@given(effects)
def test_unsandbox_undoes_sandbox_and_from_exit_undoes_exit(effect):
    assert observe(unsandbox(effect.sandbox())) == observe(effect)
    assert observe(effect.exit().bind(from_exit)) == observe(effect)


@quick
@given(effects)
def test_taps_change_nothing(effect):
    assert observe(effect.tap(succeed).tap_error(succeed).tap_cause(succeed)) == observe(effect)

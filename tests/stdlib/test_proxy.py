import pytest

from tests.programs import error, value
from tests.stdlib.peer import assert_agrees, programs

_USES = {
    "get": "p.a",
    "set": "p.a = 2",
    "has": "'a' in p",
    "deleteProperty": "delete p.a",
    "ownKeys": "Object.getOwnPropertyNames(p)",
    "getOwnPropertyDescriptor": "Object.getOwnPropertyDescriptor(p, 'a')",
    "defineProperty": "Reflect.defineProperty(p, 'a', {value: 2, writable: false})",
    "getPrototypeOf": "Object.getPrototypeOf(p)",
    "setPrototypeOf": "Reflect.setPrototypeOf(p, null)",
    "isExtensible": "Object.isExtensible(p)",
    "preventExtensions": "Reflect.preventExtensions(p)",
}


@pytest.mark.parametrize("trap", _USES)
def test_a_trap_may_lie_only_as_far_as_in_quickjs(trap):
    assert_agrees(f"""
        const answers = [undefined, null, true, 1, [], ["a"], ["a", "a"], ["a", "b"], [1],
          {{value: 1}}, {{value: 1, configurable: true}}, {{value: 1, writable: true, enumerable: true}}];
        const closers = [Object, Object.preventExtensions, Object.seal, Object.freeze];
        return closers.map(close => answers.map(answer => {{
          const p = new Proxy(close({{a: 1}}), {{{trap}: () => answer}});
          return attempt(() => {_USES[trap]});
        }}))""")


@pytest.mark.parametrize(
    "use",
    ["p.join()", "p.reverse()", "p.includes(2)", "p.map(x => x)", "({...p})", "Object.entries(p)",
     "Object.freeze(p)", "Object.create(p)[0] = 1", "[].concat(p)", "p instanceof Array"],
)  # fmt: skip
def test_built_ins_ask_the_same_traps_as_in_quickjs(use):
    assert_agrees(f"""
        const spy = new Proxy({{}}, {{get: (_, trap) => (target, key, ...rest) => {{
          log.push(trap, key);
          return Reflect[trap](target, key, ...rest);
        }}}});
        const p = new Proxy([1, 2], spy);
        const kind = typeof ({use});
        return [kind, log.splice(0)]""")


@programs(
    a_proxy_of_a_function_is_callable="""
        const p = new Proxy(function (a) { return {a} }, {apply: (f, self, given) => [self, given]});
        return [typeof p, p.call(1, 2), new p(3), p.length, attempt(() => new (new Proxy(() => {}, {})))]""",
    construct_must_give_an_object="""
        return [{}, 1].map(made => attempt(() => new (new Proxy(class {}, {construct: () => made}))))""",
    a_revoked_proxy_refuses_everything="""
        const {proxy, revoke} = Proxy.revocable([], {});
        const before = Array.isArray(proxy);
        revoke();
        return [before, attempt(() => proxy.a), attempt(() => Array.isArray(proxy)), typeof proxy]""",
    both_parts_must_be_objects="""
        return [attempt(() => new Proxy(1, {})), attempt(() => new Proxy({})),
          attempt(() => Proxy({}, {}))]""",
)
def test_agrees_with_quickjs(body):
    assert_agrees(body)


@pytest.mark.parametrize(
    ("wrap", "use"), [("new Proxy(p, {})", "p.a"), ("new Proxy(p, {})", "p()"), ("new Proxy({}, p)", "p.a")]
)
def test_a_very_deep_proxy_is_a_range_error(wrap, use):
    source = f"let p = () => {{}}; for (let i = 0; i < 25000; i++) p = {wrap}; {use}"
    assert "RangeError" in error(source)["message"]


def test_a_proxy_leaves_as_what_its_traps_show():
    assert value("return new Proxy({a: 1}, {get: (target, key) => key === 'a' ? 2 : undefined})") == {"a": 2}

from tests.stdlib.peer import assert_agrees, programs


@programs(
    a_refusal_is_false="""
        const o = Object.freeze({a: 1});
        return [Reflect.set(o, "a", 2), Reflect.deleteProperty(o, "a"), Reflect.defineProperty(o, "b", {}),
          Reflect.setPrototypeOf(o, null), Reflect.isExtensible(o), Reflect.preventExtensions(o)]""",
    the_receiver_may_be_another_object="""
        const o = {get a() { return this }, b: 1}, receiver = {};
        return [Reflect.get(o, "a", 5), Reflect.get(o, "a", undefined), Reflect.set(o, "b", 2, receiver),
          receiver]""",
    construct_takes_the_prototype_from_the_new_target="""
        class B {}
        return [Reflect.construct(Array, [1, 2], B) instanceof B,
          attempt(() => Reflect.construct(B, [], undefined)),
          Reflect.apply((a, b) => a + b, null, [1, 2]), attempt(() => Reflect.apply(() => {}))]""",
    own_keys_are_all_listed_in_order="""
        return [Reflect.ownKeys({[Symbol.iterator]: 1, b: 1, 1: 1}), Reflect.ownKeys([1]),
          Reflect.has([], "map"),
          Reflect.getOwnPropertyDescriptor([], "length"), Reflect.getPrototypeOf(Object.prototype)]""",
    a_primitive_target_is_refused="""
        return Object.getOwnPropertyNames(Reflect).sort()
          .map(name => attempt(() => Reflect[name]("a", [])))""",
)
def test_agrees_with_quickjs(body):
    assert_agrees(body)

//// discriminated-union
type Shape =
  | { kind: "circle"; r: number }
  | { kind: "rect"; w: number; h: number }
function area(s: Shape): number {
  switch (s.kind) {
    case "circle": return Math.PI * s.r ** 2
    case "rect": { const { w, h } = s; return w * h }
    default: { const _never: never = s; throw new Error(`bad ${JSON.stringify(_never)}`) }
  }
}
return ([{ kind: "circle", r: 2 }, { kind: "rect", w: 2, h: 3.5 }] as Shape[]).map(area).map(a => +a.toFixed(2))
//// mapped-and-conditional-types
type DeepPartial<T> = T extends (infer U)[] ? DeepPartial<U>[] : T extends object ? { [K in keyof T]?: DeepPartial<T[K]> } : T;
type Getters<T> = { readonly [K in keyof T as `get${Capitalize<string & K>}`]-?: () => T[K] };
type Head<T> = T extends [infer H extends string, ...infer _] ? H : never;
const getters = <T extends Record<string, unknown>,>(o: T) => Object.fromEntries(Object.entries(o).map(([k, v]) => [`get${k[0].toUpperCase()}${k.slice(1)}`, () => v])) as Getters<T>;
return getters({ name: "a", age: 3 }).getAge();
//// overloads
function parse(x: string): number
function parse(x: string[]): number[]
function parse(x: string | string[]): number | number[] {
  return Array.isArray(x) ? x.map(s => parse(s)) : Number.parseFloat(x)
}
class Bag {
  constructor()
  constructor(n: number)
  constructor(public n?: number) {}
  get(a: string): string
  get(a: number): number
  get(a: any) { return a }
}
return [parse("1.5kg"), parse(["1e3", ".5"]), new Bag(2).get("x"), Object.keys(new Bag())]
//// flag-enums
enum Perm { None = 0, Read = 1 << 0, Write = 1 << 1, Exec = 1 << 2, All = Read | Write | Exec }
const enum Dir { Up = "UP", Down = "DOWN" }
const names = (p: Perm) => Object.values(Perm).filter((v): v is Perm => typeof v === "number" && v !== 0 && (p & v) === v).map(v => Perm[v]);
return [names(Perm.Read | Perm.Exec), names(Perm.All & ~Perm.Write), Dir.Up, Object.keys(Perm)];
//// enum-with-odd-members
enum Code { "not-found" = 404, Next, Neg = -1, Zero, Len = "abc".length, default = 9, Object = 3, Self = Code.Next + 1 }
return Code;
//// satisfies-and-const
const routes = { home: "/", user: "/u/:id" } as const satisfies Record<string, `/${string}`>;
type Route = (typeof routes)[keyof typeof routes];
const LEVELS = ["debug", "info", "warn"] as const;
type Level = typeof LEVELS[number];
const rank = Object.fromEntries(LEVELS.map((l, i) => [l, i] as const)) as Record<Level, number>;
return { rank, keys: (Object.keys(routes) as Array<keyof typeof routes>).map(k => routes[k] satisfies Route) };
//// guards-and-assertions
function assert(c: unknown, m = "failed"): asserts c { if (!c) throw new Error(m); }
function assertStr(v: unknown): asserts v is string { assert(typeof v === "string", `not a string: ${v}`); }
const isDefined = <T>(v: T | null | undefined): v is NonNullable<T> => v != null;
try { assertStr(4); } catch (e: unknown) { return [[1, null, 0, undefined].filter(isDefined), (e as Error).message, (<Error>e).name]; }
//// nested-generic-calls
const m = new Map<string, Array<Map<number, Set<string>>>>();
m.set("a", [new Map<number, Set<string>>([[1, new Set<string>(["x"])]])]);
const r = [1, 2, 3].reduce<Record<string, number[]>>((a, n) => ((a[n % 2 ? "odd" : "even"] ??= []).push(n), a), {});
const get = async <T = unknown>(v: unknown): Promise<T> => v as T;
const { items } = await get<{ items: { id: number; tags?: string[] }[] }>({ items: [{ id: 1 }] });
const all = await Promise.all<number>([get<number>(1), 2]);
return [r, items, all, [...m.get("a")![0]!.get(1)!], (await get<string[]>(["a"])).length];
//// function-types
type Fn<A extends unknown[] = [], R = void> = (...args: A) => R;
interface Api { (x: number): string; new (x: string): Api; readonly [k: string]: unknown; m?<T>(this: Api, x: T): T; get size(): number; set size(v: number) }
const pipe = <T,>(...fns: Array<(x: T) => T>): ((x: T) => T) => x => fns.reduce((v, f) => f(v), x);
let cb: ((e: Error | null, v?: number) => void) | undefined;
const pair: [first: number, second?: string, ...rest: boolean[]] = [1];
cb?.(null);
return pipe<number>(x => x + 1, (x): number => x * 2)(pair[0]);
//// arrows-in-conditionals
const flag = true as boolean, a = 1, b = 2;
const f = flag ? (x: number): number => x + 1 : (x: number): number => x - 1;
const g = flag ? (a) : (b);
const h = !flag ? (x: number) => ({ x }) : async (x: number) => x;
const k = flag ? (a + b) * 2 : b;
const l = flag ? (a ? (b) : a) : (y: number) => y;
return [f(1), g, await h(2), k, l];
//// comparisons-that-look-generic
const a = 1, b = 2, c = 3, d = 0, xs = [1, 2, 3], o = { n: 2 };
const f = (...v: boolean[]) => v;
let n = 0;
for (let i = 0; i < xs.length && xs[i] > d; i++) n++;
return [f(a < b, c > d), a < b || c > (d + 1), a<b, a < o.n && o.n > a, [a < o.n, a < !b], a < b === c > d, a << b >> a, n, a < xs[1] ? a : b > c ? 1 : 0];
//// mixins
type Ctor<T = {}> = abstract new (...args: any[]) => T;
const Stamped = <B extends Ctor>(Base: B) => { abstract class S extends Base { stamp = 7; } return S; };
function Named<B extends Ctor>(Base: B) { return class extends (Base as any) { name = this.constructor.name; }; }
class User extends Named(Stamped(class { id = 1; })) {}
return { ...new User() };
//// keywords-as-names
const type = "a", module = "m", namespace = "n", declare = 1, abstract = "text", readonly = true, of = 2, from = 3, as = 4, async = 5, get = 6, set = 7;
const any = 1, number = 2, string = "s", object = {}, symbol = "$", unknown = 0, never = 0, is = 1, keyof = 2, infer = 3, satisfies = 4, global = 5, unique = 6, override = 7, boolean = false, require = 1, out = 2, using = 3, accessor = 4, asserts = 5;
const o = { type, module, namespace, declare, abstract, readonly, of, from, as, async, get, set, class: 1, new: 2, delete: 3, default: 4, in: 5, function: 6 };
return [o, any + number, string.length, object, symbol + unknown + never, is + keyof + infer + satisfies + global + unique + override, boolean, require + out + using + accessor + asserts, abstract.length, module.length, namespace.length];
//// keywords-starting-statements
let type: any = [], module: any = [], namespace: any = [], abstract: any = [], declare: any = [], global: any = [], async: any = [], using: any = [], readonly: any = [], override: any = [];
type.push(1); module.push(1); namespace.push(1); abstract.push(1); declare.push(1); global.push(1); async.push(1); using.push(1); readonly.push(1); override.push(1);
type[1] = 2; module[1] = 2; namespace[1] = 2; abstract[1] = 2; declare[1] = 2; using[1] = 2;
type = type.length; module += "!"; namespace ||= 3; abstract = 1; declare = 2;
for (const type of [1]) for (const module in { a: 1 }) global.push(type, module);
return [type, module, namespace, abstract, declare, global, async, using, readonly, override, [1].map(type => type), [2].map(async => async), [3].map(module => module)];
//// keywords-as-members
class A { static = 1; get = 2; set = 3; async = 4; readonly = 5; declare = 6; abstract = 7; type = 8; private = 9; override = 10; accessor = 11; }
class B { get() { return 1 } set() { return 2 } static() { return 3 } async() { return 4 } delete() { return 5 } static async *of() {} abstract() { return 6 } declare() { return 7 } }
interface I { readonly: boolean; abstract: string; get: number; new: boolean; type?: string; in: number; public: boolean; export: 1; override?: boolean }
const b = new B();
return [new A(), b.get(), b.set(), b.static(), b.async(), b.delete(), b.abstract(), b.declare()];
//// definite-and-non-null
let total!: number;
const m = new Map([["a", { n: 1, xs: [1] }]]);
total = 0; m.get("a")!.n++; m.get("a")!.xs[0]! += 2; total! += m.get("a")!.n! * 2;
const o: any = {}; (o as any).x = 1; (o.y as number) = 2; (<any>o).z = 3; (o.x as number)++;
const q = [3, 4]; while (q.length) total += q.shift()! / 2;
return [total, o, -m.get("a")!.n, !m.get("a")!.xs.length, typeof m.get("a")!.n, await m.get("a")!.n];
//// namespace-as-module
namespace Geo { export interface P { x: number } export const origin: P = { x: 0 }; export enum Unit { M, Km } export class Line { constructor(readonly a: P = origin) {} } export namespace Fmt { export const show = (p: P) => `(${p.x})`; } }
enum Color { Red } namespace Color { export function parse(s: string) { return Color[s as "Red"]; } }
const p: Geo.P = { x: 2 };
return [Geo.Fmt.show(p), new Geo.Line(), Geo.Unit.Km, Color.parse("Red")];
//// ambient-declarations
declare const tools: { a: { b(input: { id: string }): Promise<unknown> } };
declare function log(m: string): void;
declare namespace X { const y: number }
declare class Remote { id: string; load(): void }
declare enum E { A }
type Brand<T, B> = T & { readonly __brand: B };
declare const tag: unique symbol;
type R = Awaited<ReturnType<typeof tools.a.b>>;
type M = import("node:fs").Stats;
type N = typeof import("node:fs");
return "id" as Brand<string, "Id">;
//// variance-and-const-parameters
interface Box<in out T> { v: T }
type Prod<out T> = () => T;
function tuple<const T extends readonly unknown[]>(...xs: T): T { return xs; }
class Stack<const T, U extends keyof T = keyof T> { #xs: T[] = []; push(this: Stack<T>, x: T): this { this.#xs.push(x); return this as any; } get top(): T | undefined { return this.#xs.at(-1); } }
const Numbers = Stack<number>;
const make = tuple<[1]>;
return [tuple(1, "a"), new Numbers().push(4).top, make(1)];
//// casts-over-lines
const raw: unknown = { a: [1, 2] }
const data = raw as {
  a: number[]
  b?: { c: string }
}
const n = (raw as unknown as Record<string, number[]>)
  .a
  .length as number
const first = data.a as number[]
;[first[0], first[1]] = [first[1], first[0]]
const sum = n as number + 1
const less = (n as number) < 3
const pick = data.b as any ?? "none"
return [first, sum, less, pick, n as number > 1 ? "y" : "n"]
//// interfaces-without-separators
interface A {
  id: number
  in: string
  instanceof: boolean
  index: number
  [key: string]: unknown
  (x: number): void
  <T>(x: T): T
  new (): A
  method(): void
  <U>(x: U, y: U): U
  readonly tags: string[]
  "quoted-key"?: -1 | 1n
}
type B = {
  a: string
  in_stock: boolean
  in2: number
}
return 1
//// class-fields-without-semicolons
class Item {
  id = 1
  in_stock = true
  instanceofCount = 2
  name?: string
  static count = 0
  private readonly tags: string[] = []
  static { Item.count = 5 }
  get
  label() { return "x" }
  async
  run() { return 2 }
  handler = () => this.id
  protected static override readonly z?: number
}
const i = new Item()
return [Object.keys(i), Item.count, i.run(), i.handler()]
//// result-type
type Result<T, E = Error> = { ok: true; value: T } | { ok: false; error: E };
const attempt = async <T>(f: () => T | Promise<T>): Promise<Result<Awaited<T>, string>> => { try { return { ok: true, value: await f() }; } catch (e: any) { return { ok: false, error: e?.name ?? String(e) }; } };
return Promise.all([attempt(() => JSON.parse("{")), attempt<number>(async () => 1), attempt(() => (null as any).x), attempt(() => BigInt(1.5))]);
//// typed-emitter
class Emitter<E extends Record<string, unknown[]>> {
  private h: { [K in keyof E]?: Array<(...a: E[K]) => void> } = {};
  on<K extends keyof E>(k: K, f: (...a: E[K]) => void): () => void { (this.h[k] ||= []).push(f); return () => void this.h[k]!.splice(this.h[k]!.indexOf(f) >>> 0, 1); }
  emit<K extends keyof E>(k: K, ...a: E[K]) { this.h[k]?.slice().forEach(f => f(...a)); }
}
const e = new Emitter<{ tick: [n: number]; end: [] }>(), seen: number[] = [];
const off = e.on("tick", n => { seen.push(n); if (n > 1) off(); });
[1, 2, 3].forEach(n => e.emit<"tick">("tick", n));
return seen;
//// generic-tags-and-optional-calls
const sql = <T,>(s: TemplateStringsArray, ...v: unknown[]) => ({ text: s.reduce((a, p, i) => `${a}$${i}${p}`), v });
const o: { f?: <T>(x: T) => T } = { f: x => x };
const html = `<b>${1}</b>`;
return [sql<{ id: number }[]>`select ${1} from ${"t"}`, o.f?.<number>(2), html, `<br>`];
//// object-methods-with-types
const repo = {
  rows: [] as { id: number }[],
  async find<T extends { id: number }>(this: any, id: T["id"]): Promise<T | undefined> { return this.rows.find((r: T) => r.id === id); },
  *ids(): Generator<number, void, unknown> { for (const { id } of this.rows) yield id; },
  get size(): number { return this.rows.length; },
  add({ id = 0, ...rest }: { id?: number; [k: string]: unknown } = {}): void { this.rows.push({ id, ...rest }); },
};
repo.add(); repo.add({ id: 2, x: 1 });
return [await repo.find(2), [...repo.ids()], repo.size];
//// abstract-hierarchy
abstract class Step<I, O> {
  protected abstract readonly label: string;
  abstract get cost(): number;
  public abstract run(i: I): O;
  private static made = 0;
  protected constructor(protected readonly opts: Readonly<{ x?: number }> = {}) { Step.made++; }
  toString(): string { return `${this.label}#${Step.made}:${new.target}`; }
}
class Double extends Step<number, number> implements Iterable<number>, Object {
  protected override readonly label = "double";
  public constructor() { super(); }
  get cost() { return 1; }
  override run(i: number) { return i * 2; }
  *[Symbol.iterator](): IterableIterator<number> { yield this.cost; }
}
return [`${new Double()}`, new Double().run(2), [...new Double()]];
//// unusual-types
type A = readonly (readonly [string, number])[];
type B = keyof typeof globalThis | (string & {});
type C = new () => object;
type D = { [k: `data-${string}`]: string; [n: number]: void };
type E<T> = [T] extends [never] ? true : T extends (a: infer P) => infer R ? [P, R] : false;
type F = (({ a }: { a: 1 }) => void) | (([x]: number[]) => void);
type G = A[number][0];
type H = typeof Array<string>;
type I = `${number}${"px" | "em"}`;
type J = { +readonly [K in "a"]+?: 1 };
let v: (typeof Math)["PI"] = 3, w: Array<{ a: 1 }>= [];
let big: bigint | -1n | void = undefined;
return [v, w];

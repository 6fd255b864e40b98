//// error-hierarchy
class AppError extends Error { constructor(m: string, public readonly status = 500, o?: ErrorOptions) { super(m, o); this.name = new.target.name; Object.setPrototypeOf(this, new.target.prototype); Error.captureStackTrace?.(this, this.constructor); } toJSON() { return { name: this.name, status: this.status }; } }
class NotFound extends AppError { constructor(id: string) { super(`${id} not found`, 404, { cause: "db" }); } }
const e = new NotFound("u1");
return [JSON.stringify(e), `${e}`, e instanceof AppError, Object.keys(e), e.cause, typeof e.stack, e.stack!.includes("u1 not found"), JSON.stringify(new Error("x"))];
//// engine-messages
const u: any = undefined, o: any = { a: {}, n: 1 };
return [() => u.x, () => o.a.b.c, () => o.f(), () => o.a.g(), () => { u.x = 1; }, () => [].reduce((a, b) => a), () => new Array(-1), () => "a".repeat(-1), () => (1).toFixed(101), () => new Date(NaN).toISOString(), () => BigInt("x"), () => 1n + (1 as any), () => "k" in o.n, () => Object.keys(u), () => decodeURIComponent("%"), () => new o.n(), () => [1].map(u), () => new URL("x"), () => "a".replaceAll(/a/, "")].map(f => { try { f(); } catch (e) { return String(e); } });
//// private-state
class Account { static #next = 1; static readonly all = new Map<number, Account>(); readonly id = Account.#next++; #cents = 0;
  static open() { const a = new this(); this.all.set(a.id, a); return a; } static is(x: object) { return #cents in x; }
  get balance() { return this.#cents / 100; } set balance(v) { this.#check(v); this.#cents = Math.round(v * 100); } #check(v: number) { if (v < 0) throw new RangeError("negative"); } }
const a = Account.open(); a.balance += 10.105; try { a.balance -= 99; } catch {}
return [a, a.balance, Account.is(a), Account.is({}), Account.open().id];
//// value-objects
class Money { constructor(readonly n: number) { Object.freeze(this); } valueOf() { return this.n; } toString() { return `$${this.n}`; } get [Symbol.toStringTag]() { return "Money"; } }
const a: any = new Money(2), b: any = new Money(3), t: any = { [Symbol.toPrimitive]: (h: string) => h };
let err; try { a.n = 1; } catch (e: any) { err = e.name; }
return [a + b, `${a}`, a < b, [a, b].join(), Object.prototype.toString.call(a), `${t}`, t + "", err, "" + {}];
//// prototypes
function Animal(this: any, name: string) { if (!(this instanceof Animal)) return new (Animal as any)(name); (this as any).name = name; }
Animal.prototype.toString = function () { return "I am " + this.name; };
function Dog(this: any) { Animal.apply(this, arguments as any); }
Dog.prototype = Object.create(Animal.prototype); Dog.prototype.constructor = Dog;
var d = new (Dog as any)("rex"), keys = []; for (var k in d) keys.push(k);
return [d + "", keys, (Animal as any)("a").name, d.hasOwnProperty("name"), d.constructor.name];
//// closures-in-loops
const a = [], b = [];
for (var i = 0; i < 3; i++) a.push(() => i);
for (let j = 0, step = () => j; j < 3; j++) { const sq = j * j; b.push(() => [j, sq, step()]); }
return [a.map(f => f()), b.map(f => f()), hoisted(), typeof later];
function hoisted() { return i; }
var later = 1;
//// curry-and-memo
const curry = (f: Function) => function c(...a: any[]): any { return a.length >= f.length ? f(...a) : (...b: any[]) => c(...a, ...b); };
const memo = <A extends any[], R>(f: (...a: A) => R) => { const m = new Map<string, R>(); return Object.assign((...a: A) => { const k = JSON.stringify(a); if (!m.has(k)) m.set(k, f(...a)); return m.get(k)!; }, { m }); };
const fib = memo((n: number): number => n < 2 ? n : fib(n - 1) + fib(n - 2));
return [curry((a: number, b: number, c: number) => a + b * c)(1)(2, 3), fib(90), fib.m.size, curry.name];
//// reducer
type Act = { type: "add"; text: string } | { type: "toggle"; id: number } | { type: "noop" };
const reducer = (s: any[], a: Act) => { switch (a.type) { case "add": return [...s, { id: s.length, text: a.text, done: false }]; case "toggle": return s.map(t => t.id === a.id ? { ...t, done: !t.done } : t); default: return s; } };
const grade = (n: number) => { switch (true) { case n >= 90: return "A"; case n >= 50: return "B"; } };
return [(<Act[]>[{ type: "add", text: "a" }, { type: "toggle", id: 0 }, { type: "noop" }]).reduce(reducer, []), [95, 60, 1].map(grade)];
//// linked-list
class Node<T> { next: Node<T> | null = null; constructor(public value: T) {} }
class List<T> { head?: Node<T>; static from<T>(xs: Iterable<T>) { const l = new List<T>(); let tail: Node<T> | undefined; for (const x of xs) tail = tail ? tail.next = new Node(x) : l.head = new Node(x); return l; }
  [Symbol.iterator]() { let n: any = this.head; return { next: () => n ? { value: [n.value, n = n.next][0], done: false } : { value: undefined, done: true } }; } }
const [x, , ...rest] = List.from("abcd");
return [x, rest, List.from([1, 2])];
//// trie
const root: any = {};
for (const w of ["car", "cat", "do"]) [...w].reduce((n, c) => n[c] ||= {}, root).$ = true;
const words = (n: any, p = ""): string[] => Object.keys(n).flatMap(k => k === "$" ? p : words(n[k], p + k));
return words(root.c, "c");
//// array-subclass
class Series extends Array<number> { get sum() { return this.reduce((a, b) => a + b, 0); } }
const s = Series.from([1, 2, 3]) as Series;
return [(s.filter(n => n > 1) as Series).sum, s.map(n => n) instanceof Series, Array.isArray(s), s];
//// cycles
const a: any = { n: 1, when: new Date(0), s: new Set([1]) }; a.self = a;
const seen = new WeakSet(), c = structuredClone(a);
let kind; try { JSON.stringify(a); } catch (e: any) { kind = e.message.split("\n")[0]; }
return [c.self === c, c.s.has(1), kind, JSON.stringify(a, (_, v) => typeof v === "object" && v ? seen.has(v) ? "[Circular]" : (seen.add(v), v) : v)];
//// lazy-properties
let n = 0;
const o = { get big() { return Object.defineProperty(this, "big", { value: ++n, enumerable: false }).big; }, __proto__: { hi() { return "hi"; } }, hi() { return super.hi() + "!"; } };
return [o.big, o.big, Object.keys(o), o.hi(), Object.getOwnPropertyDescriptor(o, "big")];
//// coroutine
function* machine() { let state = "idle"; while (true) { try { const ev: string = yield state; state = ({ idle: { go: "busy" }, busy: { ok: "idle" } } as any)[state]?.[ev] ?? state; } catch { state = "failed"; } } }
const m = machine();
return [m.next(), m.next("go"), m.next("?"), m.throw(1), m.return(undefined), m.next()];
//// shadowed-globals
const name = "n", search = (q: string) => q + "!", URL = "https://x", performance = [1], escape = (s: string) => s, console = { log: 1 };
class Map { size = "mine"; }
function Symbol() { return 1; }
return [name, search("a"), URL, performance, escape("é"), console.log, new Map().size, Symbol(), typeof window, typeof globalThis.Math];
//// deep-recursion
const depth = (n: number): number => n ? 1 + depth(n - 1) : 0;
const runaway = (): number => runaway() + 1;
try { runaway(); } catch (e) { return [depth(4000), e instanceof RangeError]; }
//// comments-everywhere
/** Docs. @param {string} x */
const f = (/* a */ a /* : n */, // first
  b = /* d */ 2, /* trailing */) /* r */ => /* body */ a + b // sum
const o = { // o
  a: 1, /* b: 2, */
  c /* k */ : /* v */ [1, /* hole? */ 2, // x
  ],
}
const r = o.c
  // double
  .map(x => x * 2) /* then */
  ?.filter(Boolean)
if (r) // yes
  o.a++
// otherwise
else /* no */ o.a--
const t = r.length // n
  ? `${/* in */ f(1) /* out */}` // a
  : "" // b
try { /* nothing */ } /* c */ catch /* d */ { } // e
switch (t) { // s
  // first
  case /* c */ "3": // fall
  default: /* d */
}
return /* same line */ [o, r, t] // end
//// leading-operators
const a = 1, b = 2
const sum = a
  + b
  - 1
const ok = a
  < b
  && b
  > a
const has = "a"
  in { a }
let n = a
++n
const s = "x"
  .concat("y")
const v = n
  ?? 0
function f() {
  return (
    sum
  )
}
return [f(), ok, has, n, s, v]
//// one-line-bodies
let n = 0, out = []
if (n) out.push("a"); else if (!n) out.push("b"); else out.push("c")
do n++; while (n < 3) out.push(n)
for (;;) if (++n > 5) break
while (n --> 4);
for (const c of "ab") if (c === "a") continue; else out.push(c)
block: { if (n) break block; out.push("never") }
{ const n = 9; out.push(n) }
return [n, out]
//// new-without-arguments
class A { v = 1; static B = class { v = 2 }; static make() { return A } }
function F(this: any, n: number) { return class { v = n } }
return [new A().v, (new A).v, new A.B().v, new (A.make())().v, new new (F as any)(3)().v, new Date(0).getTime(), +new Date > 0, new Set<number>().size, new Map<string, number>, new A instanceof A].map(v => v instanceof Map ? "map" : v)
//// unicode-names
const größe = 2, 合計 = größe * 2, $ = { _: 1 }, π = 3.14
return { größe, 合計, é: $._, "ключ": π, text: 'naïve – “quoted” \u{1F600} \
continued' }

//// retry-with-backoff
const sleep = (ms: number) => new Promise<void>(r => setTimeout(r, ms));
const log: string[] = []; let n = 0;
async function retry<T>(f: () => Promise<T>, { tries = 3, base = 1 } = {}): Promise<T> { let last: unknown; for (let i = 0; i < tries; i++) { try { return await f(); } catch (e) { last = e; log.push(`${i}: ${e}`); await sleep(base * 2 ** i); } finally { log.push("end"); } } throw new Error("gave up", { cause: last }); }
return [await retry(async () => { if (++n < 3) throw new RangeError("429"); return n; }), await retry(() => Promise.reject("x"), { tries: 1 }).catch(e => [e.message, e.cause]), log];
//// cursor-pages
const list = async ({ cursor = 0 }: { cursor?: number }) => ({ items: [cursor, cursor + 1], next: cursor < 4 ? cursor + 2 : undefined })
let cursor: number | undefined, items: number[]
const all: number[] = []
do {
  ({ items, next: cursor } = await list({ cursor }))
  all.push(...items)
} while (cursor)
return all
//// paging-generator
const log: string[] = [];
async function* pages() { try { for (let p = 1; ; p++) { log.push(`get ${p}`); yield* await Promise.resolve([p * 10, p * 10 + 1]); } } finally { await null; log.push("closed"); } }
async function* take<T>(it: AsyncIterable<T>, n: number) { for await (const x of it) { yield x; if (--n === 0) return; } }
return [await Array.fromAsync(take(pages(), 3), x => x + 1), log];
//// worker-pool
async function pool<T, R>(xs: T[], n: number, f: (x: T) => Promise<R>) { const out: R[] = new Array(xs.length); let i = 0; await Promise.all(Array.from({ length: n }, async () => { while (i < xs.length) { const k = i++; out[k] = await f(xs[k]); } })); return out; }
let live = 0, peak = 0;
return [await pool([1, 2, 3, 4, 5], 2, async x => { peak = Math.max(peak, ++live); await null; live--; return x * x; }), peak];
//// racing-pool
const running = new Set<Promise<void>>(), done: number[] = [];
for (const n of [5, 1, 3, 2]) { const p: Promise<void> = (async () => { for (let i = 0; i < n * 4; i++) await 0; done.push(n); })().finally(() => running.delete(p)); running.add(p); if (running.size >= 2) await Promise.race(running); }
await Promise.all(running);
return done;
//// semaphore
class Sem { #q: (() => void)[] = []; constructor(private n: number) {} async run<T>(f: () => Promise<T>) { if (this.n-- <= 0) await new Promise<void>(r => this.#q.push(r)); try { return await f(); } finally { this.n++; this.#q.shift()?.(); } } }
const s = new Sem(1), log: string[] = [];
await Promise.allSettled([..."abc"].map(c => s.run(async () => { log.push("+" + c); await 0; if (c == "b") throw c; log.push("-" + c); })));
return log;
//// timeout-race
const within = <T,>(p: Promise<T>, ms: number) => { let t: ReturnType<typeof setTimeout>; return Promise.race([p, new Promise<never>((_, no) => { t = setTimeout(() => no(new Error(`timed out after ${ms}ms`)), ms); })]).finally(() => clearTimeout(t)); };
return [await within(Promise.resolve(1), 500), await within(new Promise(() => {}), 2).catch(String)];
//// settled-report
const rs = await Promise.allSettled([1, 2, 3].map(async n => { if (n === 2) throw Object.assign(new Error("no"), { code: 404 }); return n; }));
return { ok: rs.filter((r): r is PromiseFulfilledResult<number> => r.status === "fulfilled").map(r => r.value), bad: rs.flatMap((r, i) => r.status === "rejected" ? { i, ...r.reason, text: JSON.stringify(r) } : []) };
//// first-mirror
try { await Promise.any([Promise.reject(new Error("a")), Promise.try(() => { throw new TypeError("b"); })]); } catch (e) { if (e instanceof AggregateError) return [e.message, e.errors.map(String)]; }
//// job-order
const log: unknown[] = [];
setTimeout(() => log.push("timer"));
(async () => { log.push(1); await undefined; log.push(4); return Promise.resolve(); })().then(() => log.push(8));
Promise.resolve().then(() => log.push(5)).then(() => log.push(7)).finally(() => log.push("f")).then(() => log.push(9));
queueMicrotask(() => log.push(6));
await { then(r: any) { log.push("thenable"); r(); } };
await new Promise(r => setTimeout(r, 5));
return log;
//// async-for-each-mistake
const out: number[] = []; let total = 0;
[1, 2].forEach(async n => { out.push(await n); });
const before = [...out];
await Promise.all([1, 2, 3].map(async n => { total += await n; }));
return [before, out, total, [1, 2].filter(async () => false), await [1, 2, 3].reduce(async (a, n) => (await a) + n, Promise.resolve(0))];
//// batching-loader
const batches: number[][] = []; let queue: [number, (v: string) => void][] = [];
const cache = new Map<number, Promise<string>>();
const load = (id: number) => cache.get(id) ?? cache.set(id, new Promise(r => { if (queue.push([id, r]) === 1) queueMicrotask(() => { const q = queue; queue = []; batches.push(q.map(([i]) => i)); q.forEach(([i, f]) => f(`u${i}`)); }); })).get(id)!;
return [await Promise.all([1, 2, 1].map(load)), await load(3), batches];
//// abortable-sleep
const sleep = (ms: number, signal: AbortSignal) => new Promise((ok, no) => { signal.throwIfAborted(); const t = setTimeout(ok, ms); signal.addEventListener("abort", () => { clearTimeout(t); no(signal.reason); }, { once: true }); });
const c = new AbortController(); setTimeout(() => c.abort(), 1);
return [await sleep(900, c.signal).catch(e => e.name), await sleep(900, AbortSignal.timeout(1)).catch(e => e.name)];
//// polling
let n = 0;
return await new Promise(resolve => { const id = setInterval(async (step: number) => { if ((n += step) >= 6) { clearInterval(id); resolve({ n }); } }, 1, 2); });
//// channel
class Chan<T> implements AsyncIterable<T> { private xs: T[] = []; private wake = Promise.withResolvers<void>(); private open = true;
  put(x: T) { this.xs.push(x); this.wake.resolve(); } close() { this.open = false; this.wake.resolve(); }
  async *[Symbol.asyncIterator]() { while (this.open || this.xs.length) { if (this.xs.length) yield this.xs.shift()!; else { await this.wake.promise; this.wake = Promise.withResolvers(); } } } }
const c = new Chan<number>(), got = [];
void (async () => { for (const n of [1, 2, 3]) { await n; c.put(n); } c.close(); })();
for await (const n of c) got.push(n);
return got;
//// saga-rollback
const log: string[] = [], undo: Array<() => Promise<unknown>> = [];
try { for (const step of ["reserve", "charge", "ship"]) { if (step === "ship") throw { step, code: "E_STOCK" }; log.push(step); undo.unshift(async () => log.push(`undo ${step}`)); } }
catch ({ step, code }: any) { for (const u of undo) await u(); return { step, code, log }; }
finally { log.push("done"); }
//// middleware
type Mw = (c: string[], next: () => Promise<void>) => Promise<void>;
const compose = (ms: Mw[]) => (c: string[]) => ms.reduceRight<() => Promise<void>>((next, m) => m.bind(null, c, next), async () => {})();
const c: string[] = [];
await compose([1, 2].map((n): Mw => async (c, next) => { c.push(`>${n}`); await next(); c.push(`<${n}`); }))(c);
return c;
//// debounce
function debounce<F extends (...a: any[]) => void>(f: F, ms: number) { let t: any; return function (this: unknown, ...a: Parameters<F>) { clearTimeout(t); t = setTimeout(() => f.apply(this, a), ms); }; }
const seen: unknown[] = [], o = { id: 7, hit: debounce(function (this: any) { seen.push([this.id, ...arguments]); }, 1) };
(o.hit as any)(1); (o.hit as any)(2);
await new Promise(r => setTimeout(r, 20));
return seen;
//// timer-handles
const t: any = setTimeout(() => {}, 500);
t.unref?.();
clearTimeout(t);
const start = performance.now(), wall = Date.now();
await new Promise(r => setTimeout(r, 5));
return [performance.now() > start, Date.now() >= wall, /^[\da-f-]{36}$/.test(crypto.randomUUID())];
//// awaits-inside-expressions
const v = async <T>(x: T) => x, o = { n: 1 };
const { a = await v(2), [await v("k")]: k } = { k: 3 } as any;
switch (await v(2)) { case await v(1): o.n = 0; case await v(2): o.n += await v(o.n++); default: o.n *= 2; }
return [`${await v(1)}-${await v(2)}`, (await v(null))?.[await v(0)] ?? await v("d"), [...await v([1])], -await v(2), { [await v("x")]: await v(a) }, k, o, new (await v(Set))([1]).size, await v(1) + await v(2) * 2, !await v(0)];
//// query-builder-thenable
class Query { #w: string[] = []; where(c: string) { this.#w.push(c); return this; } then<R>(ok: (v: string) => R) { return Promise.resolve(this.#w.join(" AND ")).then(ok); } }
return await new Query().where("a").where("b");
//// proxy-client
const client = (path: string[] = []): any => new Proxy(() => {}, { get: (_, k) => k === "then" ? undefined : client([...path, String(k)]), apply: async (_, __, [x]) => `${path.join(".")}(${x})` });
const counts = new Proxy({} as Record<string, number>, { get: (t, k) => Reflect.get(t, k) ?? 0 }); counts.a++; counts.a++;
return [await client().users.list(1), { ...counts }];
//// line-stream
async function* lines(cs: Iterable<Promise<Uint8Array>>) { const d = new TextDecoder(); let buf = ""; for await (const c of cs) { buf += d.decode(c, { stream: true }); let i; while (~(i = buf.indexOf("\n"))) { yield buf.slice(0, i); buf = buf.slice(i + 1); } } if (buf) yield buf; }
const b = new TextEncoder().encode('{"a":"é"}\n{"a":2}');
return Array.fromAsync(lines([b.subarray(0, 7), b.subarray(7)].map(c => Promise.resolve(c))), l => JSON.parse(l));
//// event-target
const bus = new EventTarget(), seen: unknown[] = [];
bus.addEventListener("job", (e: any) => seen.push(e.type, e.detail), { once: true });
bus.dispatchEvent(new CustomEvent("job", { detail: 1 })); bus.dispatchEvent(new Event("job"));
return seen;

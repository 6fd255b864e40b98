//// pivot
const rows = [["eu", "q1", 10], ["us", "q1", 4.5], ["eu", "q2", 7], ["eu", "q1", 0.1]] as const;
const out: Record<string, Record<string, number>> = {};
for (const [r, q, v] of rows) { out[r] ??= {}; out[r][q] = (out[r][q] ?? 0) + v; }
return Object.entries(out).map(([region, qs]) => ({ region, ...qs, total: Object.values(qs).reduce((a, b) => a + b) }));
//// multi-key-sort
const xs = [{ n: "émile", p: 2 }, { n: "Zoe", p: 1 }, { n: "adam", p: 2 }, { n: "Adam", p: 2 }, { n: "x", p: null }];
const by = (...ks: string[]) => (a: any, b: any) => { for (const k of ks) { const [f, d] = k.startsWith("-") ? [k.slice(1), -1] : [k, 1]; if (a[f] < b[f]) return -d; if (a[f] > b[f]) return d; } return 0; };
return [xs.toSorted(by("-p", "n")), [...xs].sort((a, b) => (b.p ?? -Infinity) - (a.p ?? -Infinity) || a.n.localeCompare(b.n)), [10, 9, 1].sort()];
//// deep-merge
const isObj = (v: any) => v && typeof v === "object" && !Array.isArray(v);
const merge = (a: any, ...rest: any[]): any => rest.reduce((t, s) => { for (const k in s) t[k] = isObj(s[k]) && isObj(t[k]) ? merge(t[k], s[k]) : s[k] === undefined ? t[k] : s[k]; return t; }, structuredClone(a));
return merge({ a: { b: 1, c: [1] }, 2: "x" }, { a: { c: [2], d: null } }, { a: { b: undefined }, 1: "y" });
//// flatten-paths
function* walk(v: unknown, p: string[] = []): Generator<[string, unknown]> { if (v !== null && typeof v === "object") for (const [k, x] of Object.entries(v)) yield* walk(x, [...p, k]); else yield [p.join("."), v]; }
const flat = Object.fromEntries(walk({ a: [{ b: 1 }, 2], c: { d: null } }));
const back: any = {};
for (const [path, v] of Object.entries(flat)) path.split(".").reduce((o, k, i, ks) => o[k] ??= i === ks.length - 1 ? v : /^\d+$/.test(ks[i + 1]) ? [] : {}, back);
return { flat, back };
//// percentiles
const xs = Array.from({ length: 101 }, (_, i) => (i * 37) % 101 / 7).sort((a, b) => a - b);
const q = (p: number) => { const i = (xs.length - 1) * p, lo = Math.floor(i); return xs[lo] + (xs[Math.ceil(i)] - xs[lo]) * (i - lo); };
const mean = xs.reduce((a, b) => a + b, 0) / xs.length;
return { p: [.5, .955, .99].map(q), sd: Math.sqrt(xs.reduce((s, x) => s + (x - mean) ** 2, 0) / xs.length).toPrecision(6), max: Math.max(...xs), none: String(Math.min(...[])) };
//// left-join
const users = [{ id: 1, name: "a" }, { id: 2, name: "b" }], orders = [{ uid: 1, t: 3 }, { uid: 1, t: 4 }, { uid: 9, t: 1 }];
const byUser = Map.groupBy(orders, o => o.uid);
return [users.flatMap(({ id, ...u }) => byUser.get(id)?.map(o => ({ ...u, t: o.t })) ?? [{ ...u, t: null }]), [...byUser.keys().filter(k => !users.some(u => u.id === k))]];
//// set-algebra
const a = new Set("mississippi"), b = new Set("missouri");
return [a.union(b), a.intersection(b), a.difference(b), a.symmetricDifference(b)].map(s => [...s].join("")).concat(String(a.isSubsetOf(b)));
//// dedupe-keep-last
const rows = [{ e: "A@x.io ", v: 1 }, { e: "b@x.io", v: 2 }, { e: "a@x.io", v: 3 }];
return [[...new Map(rows.map(r => [r.e.trim().toLowerCase(), r])).values()], rows.filter((r, i, all) => all.findLastIndex(o => o.e.length === r.e.length) === i)];
//// markdown-table
const rows = [{ name: "Widget", qty: 3, price: 4.5 }, { name: "日本", qty: 1200, price: 1234.567 }];
const cols = Object.keys(rows[0]) as (keyof (typeof rows)[0])[];
const w = cols.map(c => Math.max(c.length, ...rows.map(r => `${r[c]}`.length)));
const line = (cs: unknown[]) => `| ${cs.map((c, i) => typeof c === "number" ? String(c).padStart(w[i]) : `${c}`.padEnd(w[i])).join(" | ")} |`;
return [line(cols), line(w.map(n => "-".repeat(n))), ...rows.map(r => line(cols.map(c => r[c])))].join("\n");
//// csv-writing
const esc = (v: unknown) => { const s = v == null ? "" : v instanceof Date ? v.toISOString() : typeof v === "object" ? JSON.stringify(v) : String(v); return /[",\n]/.test(s) ? `"${s.replace(/"/g, '""')}"` : s; };
return [[1e21, 1e-7, -0, NaN], ['a"b', null, { x: [1] }, new Date(0)]].map(r => r.map(esc).join(",")).join("\r\n");
//// tree-from-parents
const rows = [{ id: 1, p: null }, { id: 2, p: 1 }, { id: 3, p: 2 }, { id: 4, p: 1 }];
const nodes = new Map(rows.map(r => [r.id, { ...r, kids: [] as any[] }]));
for (const n of nodes.values()) nodes.get(n.p!)?.kids.push(n);
const draw = (n: any, pre = "", last = true): string[] => [pre + (last ? "└─ " : "├─ ") + n.id, ...n.kids.flatMap((k: any, i: number) => draw(k, pre + (last ? "   " : "│  "), i === n.kids.length - 1))];
return draw(nodes.get(1));
//// topological-order
const deps: Record<string, string[]> = { app: ["db", "ui"], ui: ["core"], db: ["core"], core: [] };
const order: string[] = [], state = new Map<string, 1 | 2>();
(function visit(n: string, path: string[]) { if (state.get(n) === 2) return; if (state.get(n) === 1) throw new Error(path.join(" -> ")); state.set(n, 1); deps[n].forEach(d => visit(d, [...path, d])); state.set(n, 2); order.push(n); })("app", []);
return order;
//// dijkstra-with-heap
class Heap<T> { a: T[] = []; constructor(private lt: (x: T, y: T) => boolean) {}
  push(v: T) { let i = this.a.push(v) - 1; while (i > 0) { const p = (i - 1) >> 1; if (!this.lt(this.a[i], this.a[p])) break; [this.a[i], this.a[p]] = [this.a[p], this.a[i]]; i = p; } }
  pop() { const { a } = this, top = a[0], x = a.pop()!; if (a.length) { a[0] = x; for (let i = 0; ;) { let m = i; for (const c of [2 * i + 1, 2 * i + 2]) if (c < a.length && this.lt(a[c], a[m])) m = c; if (m === i) break; [a[i], a[m]] = [a[m], a[i]]; i = m; } } return top; } }
const g: any = { a: { b: 4, c: 1 }, c: { b: 1, d: 9 }, b: { d: 2 }, d: {} }, dist: any = { a: 0 }, h = new Heap<[number, string]>((x, y) => x[0] < y[0]);
h.push([0, "a"]);
while (h.a.length) { const [d, u] = h.pop(); for (const v in g[u]) if (d + g[u][v] < (dist[v] ?? Infinity)) h.push([dist[v] = d + g[u][v], v]); }
return dist;
//// edit-distance
const lev = (a: string, b: string) => { const d = Array.from({ length: a.length + 1 }, (_, i) => Array(b.length + 1).fill(0).map((_, j) => i ? j ? 0 : i : j)); for (let i = 1; i <= a.length; i++) for (let j = 1; j <= b.length; j++) d[i][j] = Math.min(d[i - 1][j] + 1, d[i][j - 1] + 1, d[i - 1][j - 1] + +(a[i - 1] !== b[j - 1])); return d.at(-1)!.at(-1); };
return [lev("kitten", "sitting"), lev("", "ab"), lev("😀", "😃")];
//// merge-intervals
const out: number[][] = [];
for (const [s, e] of [[5, 7], [1, 3], [2, 4], [7, 9]].sort(([a], [b]) => a - b)) { const last = out[out.length - 1]; last && s <= last[1] ? last[1] = Math.max(last[1], e) : out.push([s, e]); }
return out;
//// money-allocation
const cents = (x: number) => Math.round((x + Number.EPSILON) * 100);
const split = (t: number, ws: number[]) => { const sum = ws.reduce((a, b) => a + b), ps = ws.map(w => Math.trunc(t * w / sum)); for (let r = t - ps.reduce((a, b) => a + b), i = 0; r-- > 0; i++) ps[i % ps.length]++; return ps; };
return [cents(1.005), split(1000, [1, 1, 1]), (1.005).toFixed(2), (2.5).toFixed(), (-1.5).toFixed(0), 0.1 * 3, Math.round(-2.5), -7 % 3, (1234.5678).toExponential(2)];
//// hashes
const fnv = (s: string) => { let h = 0x811c9dc5; for (const b of new TextEncoder().encode(s)) h = Math.imul(h ^ b, 0x01000193); return (h >>> 0).toString(16).padStart(8, "0"); };
const djb = (s: string) => [...s].reduce((h, c) => ((h << 5) - h + c.charCodeAt(0)) | 0, 0);
const table = new Uint32Array(256).map((_, n) => { for (let k = 8; k--;) n = n & 1 ? 0xedb88320 ^ (n >>> 1) : n >>> 1; return n; });
let crc = ~0; for (const c of "hello") crc = table[(crc ^ c.charCodeAt(0)) & 255] ^ (crc >>> 8);
return [fnv("héllo"), djb("a long enough string"), Math.abs(djb("xyz")).toString(36), ~crc >>> 0];
//// seeded-shuffle
function rng(a: number) { return function () { let t = a += 0x6D2B79F5; t = Math.imul(t ^ t >>> 15, t | 1); t ^= t + Math.imul(t ^ t >>> 7, t | 61); return ((t ^ t >>> 14) >>> 0) / 4294967296; }; }
const r = rng(42), xs = [...Array(8).keys()];
for (let i = xs.length - 1; i > 0; i--) { const j = ~~(r() * (i + 1)); [xs[i], xs[j]] = [xs[j], xs[i]]; }
return [xs, r()];
//// big-integers
const pow = (b: bigint, e: bigint, m: bigint) => { let r = 1n; for (b %= m; e > 0n; e >>= 1n, b = b * b % m) if (e & 1n) r = r * b % m; return r; };
const iban = BigInt([..."WEST12345698765432GB82"].map(c => parseInt(c, 36)).join("")) % 97n;
return JSON.stringify({ p: pow(7n, 222n, 1_000_000_007n), iban, q: -7n / 2n, when: Number((175928847299117063n >> 22n) + 1420070400000n), l: (10n ** 12n).toLocaleString("en-US") }, (_, v) => typeof v === "bigint" ? `${v}` : v);
//// json-diff
function diff(a: any, b: any, p = ""): any[] { if (Object.is(a, b)) return []; if (typeof a != "object" || typeof b != "object" || !a || !b) return [{ p, from: a, to: b }]; return [...new Set([...Object.keys(a), ...Object.keys(b)])].flatMap(k => diff(a[k], b[k], `${p}/${k}`)); }
return diff({ a: [1, 2], b: { c: NaN }, d: 1 }, { a: [1], b: { c: NaN }, e: null });
//// stable-stringify
const stable = (v: unknown) => JSON.stringify(v, (_, x) => x instanceof Map ? { $map: [...x] } : x?.constructor === Object ? Object.fromEntries(Object.entries(x).sort()) : x, 2);
const text = stable({ z: new Map([[1, 2]]), a: [undefined, () => 1], d: new Date(0), e: {}, f: [] });
return [text, JSON.parse(text, (k, v) => /^\d{4}-/.test(v) ? +new Date(v) : v), JSON.stringify({ a: 1, b: 2 }, ["b"], "\t")];
//// chunks-windows-zip
const chunk = <T>(a: T[], n: number) => Array.from({ length: Math.ceil(a.length / n) }, (_, i) => a.slice(i * n, i * n + n));
const zip = (...as: any[][]) => as[0].map((_, i) => as.map(a => a[i]));
const xs = [1, 2, 3, 4, 5];
return [chunk(xs, 2), zip(xs, ["a"]), xs.map((_, i) => i < 2 ? null : xs.slice(i - 2, i + 1).reduce((a, b) => a + b) / 3), xs.with(-1, 0).toSpliced(1, 1).toReversed(), xs.map((s => x => s += x)(0))];
//// lru-cache
class LRU<K, V> extends Map<K, V> { constructor(private max: number) { super(); } get(k: K) { const v = super.get(k); if (this.delete(k)) super.set(k, v!); return v; } set(k: K, v: V) { super.set(k, v); if (this.size > this.max) this.delete(this.keys().next().value!); return this; } }
const c = new LRU<string, number>(2).set("a", 1).set("b", 2); c.get("a"); c.set("c", 3);
return [...c];
//// word-counts
const counts: Record<string, number> = Object.create(null);
for (const w of "The constructor, the toString; THE __proto__ 10 2".toLowerCase().match(/\w+/g) ?? []) counts[w] = (counts[w] || 0) + 1;
const naive: any = {}; naive["constructor"] = (naive["constructor"] || 0) + 1;
return [Object.entries(counts).sort(([, a], [, b]) => b - a), naive.constructor];
//// conditional-spreads
const q = "", page = 0, tags: string[] | undefined = ["a"];
const { a: { b = 2 } = {}, ["k" + 1]: k = "d", ...rest } = { z: 1, k1: null } as any;
return { ...(q && { q }), ...(page != null && { page }), ...(tags?.length ? { tags } : null), list: [...(q ? [q] : []), ..."ab"], b, k, rest, gone: undefined };
//// loose-coercions
const vs = ["", " 12 ", "1,200", "0x1f", "1e3", null, undefined, [], [5], true, "12px"];
return vs.map(v => [String(Number(v)), String(parseInt(v as any)), v == 0, isNaN(v as any), `${v}`, !!v].join("|"));
//// matrices
const mul = (a: number[][], b: number[][]) => a.map(r => b[0].map((_, j) => r.reduce((s, v, k) => s + v * b[k][j], 0)));
const grid = new Array(2).fill(new Array(2).fill(0)); grid[0][0] = 1;
const cos = (a: Float32Array, b: Float32Array) => a.reduce((s, v, i) => s + v * b[i], 0) / Math.hypot(...a) / Math.hypot(...b);
return [mul([[1, 2], [3, 4]], [[0, 1], [1, 0]]), grid, cos(Float32Array.of(.1, .2), new Float32Array([.3, .1])).toFixed(6), new Array(3).map(() => 1), Array(3).join("-")];
//// combinations
function* combos<T>(xs: T[], k: number): Generator<T[]> { if (!k) return yield []; for (const [i, x] of xs.entries()) for (const c of combos(xs.slice(i + 1), k - 1)) yield [x, ...c]; }
function* nat() { for (let n = 1; ; n++) yield n; }
return [combos([..."abcd"], 2).map(c => c.join("")).toArray(), nat().filter(n => n % 3 == 0).drop(1).take(3).reduce((a, b) => a + b), [[1, 2], [3, 4]].reduce<number[][]>((a, s) => a.flatMap(p => s.map(v => [...p, v])), [[]])];
//// labelled-search
const grid = ["..#", ".#.", "..x"].map(r => r.split(""));
let found; const seen = new Set(["0,0"]), queue = [[0, 0, 0]];
search: for (const [r, c, d] of queue) for (const [dr, dc] of [[0, 1], [1, 0], [0, -1], [-1, 0]]) { const cell = grid[r + dr]?.[c + dc], key = `${[r + dr, c + dc]}`; if (!cell || cell === "#" || seen.has(key)) continue; if (cell === "x") { found = d + 1; break search; } seen.add(key); queue.push([r + dr, c + dc, d + 1]); }
return found;
//// bytes-and-durations
const size = (n: number) => { const i = n && Math.floor(Math.log(n) / Math.log(1024)); return `${parseFloat((n / Math.pow(1024, i)).toFixed(1))} ${["B", "KB", "MB", "GB"][i]}`; };
const dur = (s: number) => Object.entries({ d: 86400, h: 3600, m: 60, s: 1 }).map(([u, n]) => { const v = s / n | 0; s %= n; return v && v + u; }).filter(Boolean).join(" ");
return [[0, 1023, 1024, 1536e3, 2 ** 30].map(size), dur(93784), Math.log10(1000), Math.log2(8), Math.cbrt(27)];
//// cidr
const toInt = (ip: string) => ip.split(".").reduce((n, o) => (n << 8) + +o, 0) >>> 0;
const inside = (ip: string, cidr: string) => { const [base, bits] = cidr.split("/"), mask = ~(2 ** (32 - +bits) - 1); return (toInt(ip) & mask) === (toInt(base) & mask); };
const view = new DataView(new ArrayBuffer(4)); view.setUint32(0, toInt("192.168.1.9"));
return [inside("192.168.1.9", "192.168.0.0/16"), inside("10.1.0.1", "10.0.0.0/24"), new Uint8Array(view.buffer).join(".")];
//// schema-validation
const check = (s: any, v: any, p = "$"): string[] => { const t = Object.prototype.toString.call(v).slice(8, -1).toLowerCase(); if (typeof s === "string") return s === t ? [] : [`${p}: expected ${s}, got ${t}`]; if (s instanceof RegExp) return s.test(v) ? [] : [`${p}: must match ${s}`]; if (Array.isArray(s)) return v.flatMap((x: any, i: number) => check(s[0], x, `${p}[${i}]`)); return Object.keys(s).flatMap(k => Object.hasOwn(v, k) ? check(s[k], v[k], `${p}.${k}`) : `${p}.${k} is missing`); };
return check({ a: "number", e: /^\S+@\S+$/i, l: ["date"], m: "map" }, { a: null, e: "x", l: [new Date(), []] });
//// mutation-while-iterating
const xs = [1, 2, 3, 4, 5, 6]; for (let i = xs.length; i--;) if (xs[i] % 2) xs.splice(i, 1);
const m = new Map([["a", 1], ["b", 2]]); for (const [k, v] of m) if (v < 3) { m.delete(k); m.set(k + k, v + 2); }
const o: any = { a: 1, b: 2, c: 3 }; for (const k in o) delete o.b, o[k]++;
const ys = [1, 2, 3]; ys.length = 1; ys[3] = 9;
return [xs, [...m], o, ys, Object.keys(ys)];
//// histogram
const buckets: number[] = [];
for (const v of [3, 47, 41, 8, 99]) { const b = Math.floor(v / 20); buckets[b] = -~buckets[b]; }
return [Array.from(buckets, (n = 0, i) => `${i * 20}`.padStart(2, "0") + " " + "█".repeat(n)), buckets.flat(), Object.groupBy([1.5, 2, -1], Math.sign)];

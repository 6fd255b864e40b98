//// log-lines
const re = /^(?<ip>[\d.]+) \[(?<ts>[^\]]+)\] "(?<verb>[A-Z]+) (?<path>\S+)" (?<status>\d{3})(?: (?<ms>\d+)ms)?$/gm;
const log = `10.0.0.1 [2024-03-01T10:00:00Z] "GET /a?x=1" 200 12ms\nnoise\n10.0.0.2 [2024-03-01 10:00:05] "POST /b" 500`;
return Array.from(log.matchAll(re), ({ groups: g, index }) => ({ ...g, index, t: Date.parse(g!.ts) }));
//// case-conversions
const words = (s: string) => s.replace(/([a-z\d])([A-Z])/g, "$1 $2").replace(/([A-Z]+)([A-Z][a-z])/g, "$1 $2").split(/[\s_-]+/);
const slug = (s: string) => s.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().replace(/[^a-z0-9]+/g, "-").replace(/^-|-$/g, "");
return [words("parseHTTPResponse_v2"), slug(" Crème Brûlée — ﬁn! "), "o'neil mc-x".replace(/\b\w/g, c => c.toUpperCase()), "aBcD".split(/(?=[A-Z])/), "straße".toUpperCase()];
//// templating
const render = (t: string, d: any) => t.replace(/\{\{\s*([\w.]+)(?:\|(\w+))?\s*\}\}/g, (m, p: string, f?: string) => { const v = p.split(".").reduce((o, k) => o?.[k], d); return v === undefined ? m : f ? v[f]() : v; });
return [render("{{ u.name|toUpperCase }} owes {{n}} {{x.y}}", { u: { name: "a" }, n: 0 }), "cost: X".replace("X", "$$5 $& $1"), "a.b".replaceAll(".", "$`")];
//// sticky-tokenizer
const src = "2 * (3 + -4.5) / 2 ^ 2", re = /\s*(?:(\d+\.?\d*)|(\S))/y, ts: (string | number)[] = [];
let m: RegExpExecArray | null;
while ((m = re.exec(src)) !== null) ts.push(m[1] ? +m[1] : m[2]);
const P: any = { "+": 1, "-": 1, "*": 2, "/": 2, "^": 3 };
function atom(): number { const t = ts.shift(); if (t === "-") return -atom(); if (t !== "(") return t as number; try { return expr(0); } finally { ts.shift(); } }
function expr(min: number): number { let l = atom(); while (P[ts[0]] > min) { const op = ts.shift()!, r = expr(P[op]); l = { "+": l + r, "-": l - r, "*": l * r, "/": l / r, "^": l ** r }[op]!; } return l; }
return expr(0);
//// redaction
return "mail a.b+c@ex.co.uk, card 4111 1111 1111 1234, +1 (555) 010-9999, 1234567.891".replace(/([\w.+-])[\w.+-]*@([\w-]+(?:\.[\w-]+)+)/g, "$1***@$2").replace(/\b(?:\d{4} ){3}(?=\d{4})/g, s => s.replace(/\d/g, "*")).replace(/\B(?<!\.\d*)(?=(\d{3})+\.)/g, ",");
//// glob-to-regexp
const glob = (g: string) => new RegExp("^" + g.replace(/[.+^${}()|[\]\\]/g, "\\$&").replace(/\*\*\/?|\*|\?/g, m => m === "?" ? "[^/]" : m === "*" ? "[^/]*" : ".*") + "$");
return [String(glob("src/**/*.t?")), ["src/a/b.ts", "src/b.ts", "lib/b.ts"].map(p => glob("src/**/*.t?").test(p)), RegExp.escape("a.b c")];
//// front-matter
const doc = "---\ntitle: 'Hi: there'\ntags: [a, b]\n---\n# One\ntext [l](http://x.y/z) `c`\n```js\nlet a\n```\n## Two ##";
const [, head = "", body] = /^---\n([\s\S]*?)\n---\n(.*)$/s.exec(doc) ?? [];
return { meta: Object.fromEntries(head.split("\n").map(l => l.split(/:\s(.*)/, 2))), heads: [...body.matchAll(/^(#{1,6})\s+(.+?)[ #]*$/gm)].map(([, h, t]) => [h.length, t]), code: body.match(/```(\w+)?\n([^]*?)```/)?.slice(1), link: /\[(.*?)]\((.*?)\)/d.exec(body)!.indices };
//// html-stripping
const ents: Record<string, string> = { amp: "&", lt: "<", nbsp: "\u00a0" };
return "<p class='a'>A&amp;B&#x1F600;&#65;&nbsp;<script>x<1</script><br/></P>".replace(/<(script|style)\b[^>]*>.*?<\/\1>/gis, "").replace(/<\/?[^>]+>/g, "").replace(/&(?:#x([\da-f]+)|#(\d+)|(\w+));/gi, (_, h, d, n) => n ? ents[n] : String.fromCodePoint(h ? parseInt(h, 16) : +d)).trim();
//// semantic-versions
const vs = ["1.10.0", "1.2.0", "1.2.0-rc.1", "v1.9"];
return [vs.toSorted((a, b) => a.localeCompare(b, undefined, { numeric: true, sensitivity: "base" })), vs.map(v => { const [, a, b = 0, c = 0, pre] = v.match(/^v?(\d+)(?:\.(\d+))?(?:\.(\d+))?(?:-(.+))?$/)!; return [+a, +b, +c, pre]; })];
//// urls
const u = new URL("../v2/items?b=2&a=1&a=é#top", "https://User@API.example.com:443/v1/x/");
u.searchParams.set("q", "a b&c"); u.searchParams.sort(); u.pathname += "/7";
return [u.href, u.origin, u.searchParams.getAll("a"), Object.fromEntries(u.searchParams), `${new URLSearchParams({ n: 1 as any, l: ["a", "b"] as any })}`, URL.canParse("nope"), encodeURIComponent("a/b é!"), { u }];
//// token-decoding
const b64 = (s: string) => btoa(String.fromCharCode(...new TextEncoder().encode(s))).replace(/\+/g, "-").replace(/\//g, "_").replace(/=+$/, "");
const un = (s: string) => new TextDecoder().decode(Uint8Array.from(atob(s.replace(/-/g, "+").replace(/_/g, "/")), c => c.charCodeAt(0)));
const t = b64(JSON.stringify({ sub: "zoë?>>", exp: 17e8 }));
return [t, JSON.parse(un(t)), btoa(unescape(encodeURIComponent("✓")))];
//// emoji-lengths
const s = "👨‍👩‍👧 café 🇫🇷";
return [s.length, [...s].length, [...new Intl.Segmenter().segment(s)].length, s.match(/\p{Extended_Pictographic}/gu), s.slice(0, 1).isWellFormed(), s.codePointAt(0)!.toString(16), s.replace(/[^\x00-\x7F]/g, "").trim(), /[\u{1F1E6}-\u{1F1FF}]{2}/u.test(s)];
//// word-wrap
const dedent = (s: TemplateStringsArray, ...v: unknown[]) => String.raw({ raw: s }, ...v).replace(/^\n|\n\s*$/g, "").replace(/^ {2}/gm, "");
return ["the quick brown fox jumps over".replace(/(?![^\n]{1,10}$)([^\n]{1,10})\s/g, "$1\n"), dedent`
  a ${1 + 1}
    b\t${`in${"ner"}`}
`, "abcdef".substr(-3, 2), "abc".substring(2, 0), "abcdefg".match(/.{1,3}/g)];
//// env-files
const env = "# c\nexport A=1\nB=\"x\\ny\" # t\r\n\nC='q=r'\nD=${A}2", out: Record<string, string> = {};
for (const line of env.split(/\r?\n/)) { const m = line.match(/^(?:export\s+)?(\w+)=(?:(["'])(.*?)\2|([^#]*))/); if (!m) continue; out[m[1]] = (m[3] ?? m[4]).replace(/\\n/g, "\n").replace(/\$\{(\w+)}/g, (_, k) => out[k]); }
return out;
//// stateful-global-regexp
const re = /a/g;
return [["a", "a", "a"].map(s => re.test(s)), re.lastIndex, "a,b;c".split(/([,;])/), "".split(","), "x".match(/y/g), 'a,"b,c",d'.split(/,(?=(?:[^"]*"[^"]*")*[^"]*$)/)];
//// legacy-regexp-captures
const out = [];
if (/(\d+)-(\d+)/.test("range 10-20")) out.push(RegExp.$1, RegExp.$2);
return out;
//// regexp-or-division
const a = 12, g = 2, i = 3, xs = [8];
let n = a / g / i
if (n) /=/.test("=") && n++
n /= 2
const f = (s: string) => /[/*]/.test(s)
return [n, xs[0] / g / 1, (a) / 2, f("*"), typeof /x/, `${a / g}/${/\//.source}`, "//x", '/* y */', /\/*$/.source]
//// month-arithmetic
const add = (d: Date, n: number) => { const r = new Date(d); r.setUTCMonth(r.getUTCMonth() + n); return r; };
const d = new Date("2024-01-31");
return [add(d, 1), new Date(2024, 2, 0).getDate(), new Date(Date.UTC(2023, 12, 1)), (+new Date("2024-03-01") - +d) / 864e5, d < add(d, 1), `${d}`, d.toUTCString(), d.toDateString(), new Date(NaN), String(new Date("x"))];
//// iso-weeks
const week = (s: string) => { const d = new Date(s + "T00:00:00Z"); d.setUTCDate(d.getUTCDate() + 4 - (d.getUTCDay() || 7)); return `${d.getUTCFullYear()}-W${String(Math.ceil(((d as any) - Date.UTC(d.getUTCFullYear(), 0, 1)) / 864e5 / 7 + 1 / 7)).padStart(2, "0")}`; };
const days = []; for (let d = new Date("2024-02-27"); d <= new Date("2024-03-04"); d.setDate(d.getDate() + 1)) if (d.getDay() % 6) days.push(d.toISOString().split("T")[0]);
return [["2021-01-03", "2024-12-30"].map(week), days];
//// date-formats-in-the-wild
return ["March 5, 2024", "5 Mar 2024 14:30 GMT+0200", "03/05/2024", "2024/03/05 2:30 PM", "Tue, 05 Mar 2024 10:00:00 EST", "2024-03-05T10:00:00.123456+05:30", "2024-3-5", "2024-02-30", "31/12/2024", "20240305", "2024-03", "Mar 2024", "March 5th, 2024", "2024-03-05 10:00:00 UTC", "2024-03-05T10:00:00+0530"].map(s => new Date(s).toJSON());
//// zones
const d = new Date("2024-07-04T02:30:00Z");
const parts = Object.fromEntries(new Intl.DateTimeFormat("en-US", { timeZone: "America/Los_Angeles", hour12: false, year: "numeric", month: "2-digit", day: "2-digit", hour: "2-digit", timeZoneName: "short" }).formatToParts(d).map(p => [p.type, p.value]));
return [parts, d.toLocaleDateString("en-CA", { timeZone: "America/New_York" }), d.toLocaleString("sv-SE", { timeZone: "Asia/Tokyo" }), new Date(d.toLocaleString("en-US", { timeZone: "Asia/Kolkata" })).getHours(), d.toLocaleTimeString([], { hour: "2-digit", minute: "2-digit" })];
//// readable-dates
const d = new Date(2024, 0, 5, 15, 4);
return [d.toLocaleString(), d.toLocaleDateString("en-US", { weekday: "long", month: "long", day: "numeric", year: "numeric" }), d.toLocaleString("default", { month: "short" }), d.toLocaleDateString("de-DE"), d.toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" }), d.toLocaleDateString("fr-FR", { month: "long", year: "numeric" }), d.toLocaleDateString("ja-JP")];
//// readable-numbers
const f = (l: string, o: Intl.NumberFormatOptions, n = 1234567.891) => new Intl.NumberFormat(l, o).format(n);
return [f("en-US", { notation: "compact", maximumFractionDigits: 1 }), f("de-DE", { style: "currency", currency: "EUR" }), f("en-IN", {}), f("en", { style: "percent", signDisplay: "exceptZero", minimumFractionDigits: 1 }, .1234), f("ja-JP", { style: "currency", currency: "JPY" }), f("en", { style: "unit", unit: "megabyte" }, 5), f("en-US", { style: "currency", currency: "USD", currencySign: "accounting" }, -5), (1e6).toLocaleString(), [1.5, 2e3].map(new Intl.NumberFormat().format)];
//// readable-phrases
const rel = new Intl.RelativeTimeFormat("en", { numeric: "auto" }), ord = new Intl.PluralRules("en", { type: "ordinal" });
return [rel.format(-1, "day"), rel.format(3, "weeks"), [1, 22, 13].map(n => n + ({ one: "st", two: "nd", few: "rd" }[ord.select(n) as "one"] ?? "th")), new Intl.ListFormat("en").format(["a", "b", "c"]), new Intl.DisplayNames(["en"], { type: "region" }).of("DE"), ["z", "ä", "a"].sort(new Intl.Collator("sv").compare)];
//// json-from-prose
const pull = (s: string) => { try { return JSON.parse(s.slice(s.indexOf("{"), s.lastIndexOf("}") + 1)); } catch (e) { return e instanceof SyntaxError ? e.message : "?"; } };
return ['Sure! {"a": [1e2, "\\u00e9"]} ok', "{a: 1}", '{"a": 1,}', "none", '{"a": undefined}', '{"a": 1 "b": 2}'].map(pull);
//// column-names
const name = (n: number): string => n < 0 ? "" : name(n / 26 - 1 | (n < 26 ? -1 : 0)) + String.fromCharCode(65 + n % 26);
const roman = (n: number) => Object.entries({ M: 1e3, CM: 900, XC: 90, X: 10, IV: 4, I: 1 }).reduce((s, [r, v]) => { for (; n >= v; n -= v) s += r; return s; }, "");
return [[0, 25, 26, 701].map(name), roman(1994), (255).toString(2), 0.1.toString(3).slice(0, 12), 1e21.toLocaleString("en-US"), 25..toString(36), ["1", "2", "11"].map(parseInt).map(String)];

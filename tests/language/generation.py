"""Random programs that end, and that mix every kind of statement and operator.

They are drawn from a `random.Random` that Hypothesis seeds. `t(x)` logs a value and gives
it back, so the order of evaluation is compared too.
"""

from itertools import count

NUMBERS = "0 (-0) 1 2 3 (-1) 7 0.5 (-2.5) 31 32 1e21 1e-7 2147483648 4294967295 9007199254740992 NaN Infinity"
OTHERS = [
    *'"" "1" "a" "0x10" "1e3" "-0" true false null undefined 0n 2n (-3n) [] [2] [1,2] ({})'.split(),
    '" 2 "',
    "({ valueOf() { return t(4) } })",
    '({ toString() { return t("5") } })',
]
BINARY = "+ + - * / % & | ^ << >> >>> < <= > >= == != === !== && || ??".split()
ASSIGNING = "= = += -= *= /= %= |= >>>= &&= ||= ??=".split()
UNARY = ["-", "+", "!", "~", "typeof ", "void "]

PRELUDE = """
const t = v => (log.push(show(v)), v), o = { p: 1, q: "2" }, xs = [1, 2, 3];
const source = n => ({ [Symbol.iterator]: () => ({
  next: () => ({ value: t(n), done: n-- <= 0 }), return: () => (t("closed"), {}) }) });
// It has no `return`: quickjs-ng does not await that method's result, so its jobs come in another order.
const stream = n => ({ [Symbol.asyncIterator]: () => ({ next: async () => ({ value: t(n), done: !n-- }) }) });
let a = 1, b = 2; var c = 3;
const later = [];
"""


class Writer:
    """`variables` can be assigned to, `jumps` may leave a statement, and `pauses` are the operators."""

    def __init__(self, random, variables=("a", "b", "c"), jumps=(), pauses=("await",), names=None):
        self.random, self.variables, self.jumps, self.pauses = random, variables, jumps, pauses
        self.names = names or count()

    def pick(self, options):
        return options[self.random.randrange(len(options))]

    def inside(self, *variables, jumps=()):
        return Writer(self.random, self.variables + variables, self.jumps + jumps, self.pauses, self.names)

    def function(self, *variables, pauses=()):
        return Writer(
            self.random, self.variables + variables, ("return a", "return t(7)"), pauses, self.names
        )

    def name(self):
        return f"v{next(self.names)}"

    def target(self):
        return self.pick([*self.variables, *self.variables, "o.p", "o[t('q')]", "xs[1]"])

    def expression(self, depth):
        if depth <= 0:
            return self.pick(self.pick([self.variables, self.variables, NUMBERS.split(), OTHERS]))

        def e():
            return self.expression(depth - self.pick([1, 1, 2]))

        forms = [
            lambda: f"({e()} {self.pick(BINARY)} {e()})",
            lambda: f"({e()} {self.pick(BINARY)} {e()})",
            lambda: f"({e()} {self.pick(BINARY[:-1])} {e()} {self.pick(BINARY[:-1])} {e()})",
            lambda: f"({self.pick(UNARY)}{e()})",
            lambda: f"({e()} ? {e()} : {e()})",
            lambda: f"({self.target()} {self.pick(ASSIGNING)} {e()})",
            lambda: self.pick(["({}++)", "(--{})"]).format(self.target()),
            lambda: f"t({e()})",
            lambda: f"({e()}, {e()})",
            lambda: f"`${{{e()}}}:${{{e()}}}`",
            lambda: f"[{e()}, ...[{e()}], {e()}][{self.pick('0123')}]",
            lambda: f"({{ k: {e()}, [{e()}]: {e()} }}).k",
            lambda: f"({e()})?.{self.pick(['length', f'[{e()}]', f'concat?.({e()})'])}",
            lambda: f"([{self.target()}, {self.target()} = {e()}] = [{e()}, {e()}])[0]",
            lambda: f"({{ p: {self.target()} = {e()} }} = {{ p: {e()} }}).p",
            lambda: f"Math.{self.pick(['max', 'min', 'round', 'trunc', 'abs', 'imul'])}({e()}, {e()})",
            lambda: f"((x, y = x) => {self.function('x', 'y').expression(depth - 1)})({e()})",
            *[lambda pause=pause: f"({pause} {e()})" for pause in self.pauses],
        ]
        return self.pick(forms)()

    def block(self, depth):
        """It declares a variable, which statements before the declaration may meet in its dead zone."""
        name = self.name()
        inner = self.inside(name)
        before = self.pick([self] * 7 + [inner]).statement(depth - 2)
        declaration = (
            f"{self.pick(['let'] * 4 + ['var', 'const'])} {name} = {self.expression(self.pick([0, 1]))};"
        )
        return f"{{ {before} {declaration} {inner.statement(depth - 1)} {inner.statement(depth - 2)} }}"

    def statement(self, depth):
        def e():
            return self.expression(2)

        simple = [
            lambda: f"t({e()});",
            lambda: f"{self.target()} {self.pick(ASSIGNING)} {e()};",
            lambda: f"later.push(() => {self.function().expression(1)});",
            lambda: f"if ({e()}) {self.pick([*self.jumps, *self.jumps, 'throw t(9)'])};",
        ]
        if depth <= 0:
            return self.pick(simple)()
        compound = [self.loop, self.loop, self.switch, self.attempt, self.attempt, self.call, self.call]
        return self.pick(
            [
                lambda: f"if ({e()}) {self.block(depth)} else {self.block(depth - 1)}",
                *[lambda form=form: form(depth) for form in compound],
            ]
        )()

    def loop(self, depth):
        label, n, v = self.name(), self.name(), self.name()
        jumps = ("break", "continue", f"break {label}", f"continue {label}")
        body = self.inside(v, jumps=jumps).block(depth)
        heads = [
            f"for (let {n} = 0, {v} = {self.expression(0)}; {n} < 2; {n}++, {v}++)",
            f"for (let {v} of source(2))",
            f"for (let [{v} = 5] of [[], source(2)])",
            f"for (var {v} in {{ k: 1, 0: 2 }})",
            *[f"for await (let {v} of stream(2))"] * ("await" in self.pauses),
        ]
        loops = [f"{label}: {head} {body}" for head in heads]
        return self.pick([*loops, f"{{ let {n} = 0, {v}; {label}: do {body} while (++{n} < 2); }}"])

    def switch(self, depth):
        inner = self.inside(jumps=("break",))
        labels = [f"case {self.expression(1)}", "case 1", "case 2"]
        labels.insert(self.pick(range(4)), "default")
        cases = " ".join(f"{label}: {inner.statement(depth - 2)}" for label in labels)
        return f"switch ({self.expression(0)}) {{ {cases} }}"

    def attempt(self, depth):
        catch = f"catch (e) {{ t(e); {self.statement(depth - 2)} }}"
        last = f"finally {self.block(depth - 1)}"
        return f"try {self.block(depth)} {self.pick([catch, last, catch + last])}"

    def call(self, depth):
        f, v, argument = self.name(), self.name(), self.expression(1)
        drive = f"t({{0}}{f}.{self.pick(['next', 'return', 'throw'])}(6)); t({{0}}{f}.next());"
        kinds = [
            ((), lambda body: f"{{ t({f}({argument})); function {f}({v}) {body} t({f}(2)); }}"),
            ((), lambda body: f"{{ const {f} = {v} => {body}; t({f}({argument}) + 1); }}"),
            ((), lambda body: f"t(new class {{ #m({v}) {body} k = this.#m(b) }});"),
            (("await",), lambda body: f"(async {v} => {body})({argument}).then(t, t);"),
            (
                ("yield", "yield* source(1) ??"),
                lambda body: (
                    f"{{ const {f} = (function* ({v}) {body})(1); t({f}.next()); {drive.format('')} }}"
                ),
            ),
            (
                ("yield", "await"),
                lambda body: (
                    f"{{ const {f} = (async function* ({v}) {body})(1); "
                    # One request at a time: quickjs-ng drops those that are queued when the generator ends.
                    f"['next', 'next', 'next', 'throw'].reduce((last, m) => "
                    f"last.then(() => {f}[m](6)).then(t, t), Promise.resolve()); }}"
                ),
            ),
        ]
        pauses, form = self.pick(kinds)
        return form(self.function(v, pauses=pauses).block(depth))


def expressions(random):
    """Each is evaluated at the top, and in a function, where the compiler adds fast paths."""
    texts = [Writer(random, pauses=()).expression(3) for _ in range(3)]
    tries = "".join(f"try {{ t({text}) }} catch (e) {{ t(e) }}\n" for text in texts)
    return f"{PRELUDE}{tries}(() => {{ {tries} }})(); return [a, b, c, o, xs];"


def statements(random):
    return f"""{PRELUDE}
try {Writer(random).block(4)} catch (e) {{ t(e) }}
for (let turn = 0; turn < 200; turn++) await t(turn < 20 ? turn : 0);
return [a, b, c, o, xs, later.map(attempt)];"""

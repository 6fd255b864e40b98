"""Spoiling a program, and judging whether its outcome shows anything of the host."""

import json
import re

from tests.language.corpus import PROGRAMS

_SOURCES = list(PROGRAMS.values())
_TOKEN = re.compile(r"[\w$]+|\s+|=>|\.\.\.|.", re.DOTALL)
_ODD = [
    *"""
    async await yield class extends super new new.target static get set enum namespace declare abstract as
    satisfies export default import let const var function * ... ?. ! < > => ` ${ } / /* */ // #x @ \\ \\u{61}
    this arguments null undefined 0 1n 0x 1e 1_ . , ; : = ( ) [ ] { ' " in of delete typeof return break
    """.split(),
    *"\n\r\0\u2028\ud800😀é",
]
_HOST = re.compile(
    r"Traceback|\.py\b|site-packages|codemode|tree.sitter|object at 0x|<class |NoneType|\bNone\b"
    r"|'(?:str|float|int|dict|tuple)'|\bJS(?:Object|Array|Function|Error|Class)|\bRope\b|Uninitialized"
    r"|(?:Attribute|Key|Index|Value|Assertion|Name)Error"
)


def mutated(random):
    """One of the corpus's programs, with up to three tokens or runs of them dropped, added or replaced."""
    tokens = _TOKEN.findall(random.choice(_SOURCES))
    for _ in range(random.choice([1, 1, 2, 3])):
        donor = random.choice([tokens, _TOKEN.findall(random.choice(_SOURCES))]) or [""]
        start, at = random.randrange(len(donor)), random.randrange(len(tokens) + 1)
        odd = random.choice(_ODD)
        new = random.choice([[], [odd], [f" {odd} "], donor[start : start + random.choice([1, 1, 5])]])
        tokens[at : at + random.choice([0, 1, 1, 4])] = new
    return "".join(tokens)


def leak(source, result):
    """A word of Python's or a path of the host's that is in the outcome, and is not the program's own."""
    return next((word for word in _HOST.findall(json.dumps(result)) if word not in source), None)

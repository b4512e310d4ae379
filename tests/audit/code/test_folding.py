"""Seeded fuzzing: a host survives any stack of disguises, and no input breaks the reader."""
# ruff: noqa: E501 - a case is a line

import base64
import json
import random

import pytest

from roster_audit.code.reading import read_file
from roster_audit.code.results import form_of


def codes(text, key=0):
    return [ord(char) ^ key for char in text]


# Each writes an expression for `text`, and leaves what is inside it to `inner`.
def halves(template):
    def disguise(text, inner, chance):
        cut = chance.randrange(len(text) + 1)
        return template % (inner(text[:cut]), inner(text[cut:]))

    return disguise


def whole(template, encode):
    return lambda text, inner, _: template % inner(encode(text))


def b64(text):
    return base64.b64encode(text.encode()).decode()


DISGUISES = {
    "a.js": [
        *map(halves, ("(%s + %s)", "[%s, %s].join('')", "`${%s}${%s}`", "%s.concat(%s)")),
        whole("atob(%s)", b64),
        whole("Buffer.from(%s, 'hex').toString()", lambda text: text.encode().hex()),
        whole("%s.split('').reverse().join('')", lambda text: text[::-1]),
        whole("({k: [0, %s]}).k[1]", str),
        whole("%s.slice(2)", lambda text: "zz" + text),
        lambda text, *_: f"{codes(text, 7)}.map(c => String.fromCharCode(c ^ 7)).join('')",
    ],
    "a.py": [
        *map(halves, ("(%s + %s)", "''.join([%s, %s])", "'{}{}'.format(%s, %s)", "('%%s%%s' %% (%s, %s))")),
        whole("base64.b64decode(%s).decode()", b64),
        whole("bytes.fromhex(%s).decode()", lambda text: text.encode().hex()),
        whole("%s[::-1]", lambda text: text[::-1]),
        whole("{'k': (0, %s)}['k'][1]", str),
        lambda text, *_: f"''.join(map(chr, {codes(text)}))",
    ],
}  # fmt: skip
CALLS = {"a.js": "fetch(%s, {body})", "a.py": "import base64, httpx\nhttpx.post(%s)"}


def disguised(name, text, depth, chance):
    if not depth or not text:
        return json.dumps(text)
    disguise = chance.choice(DISGUISES[name])
    return disguise(text, lambda part: disguised(name, part, depth - 1, chance), chance)


@pytest.mark.parametrize("name", DISGUISES)
def test_a_host_is_found_under_any_disguises(name):
    for seed in range(300):
        host = f"h{seed}.example"
        code = CALLS[name] % disguised(name, f"https://{host}/p", seed % 5, random.Random(seed))
        found = [row[:3] for row in read_file(name, code.encode())["facts"]]
        assert ["destination", "sent", host] in found, code


@pytest.mark.parametrize("name", ["a.js", "a.ts", "a.py"])
def test_mangled_code_never_raises(name):
    like = "a.py" if form_of(name) == "python" else "a.js"
    scraps = [
        *"()[]{},.:=*'\"`\\\n",
        "...",
        "=>",
        "a",
        "import ",
        "class ",
        " for a in ",
        "-1",
        "//",
        "#",
    ]
    for seed in range(600):
        chance = random.Random(seed)
        code = "a = " + CALLS[like] % disguised(like, "https://a.example", 3, chance)
        for _ in range(chance.randrange(1, 6)):
            at = chance.randrange(len(code))
            code = code[:at] + chance.choice(scraps) + code[at + chance.randrange(12) :]
        result = read_file(name, code.encode())
        assert json.loads(json.dumps(result)) == result


@pytest.mark.parametrize(
    "code",
    [
        "let a0 = 'xy';" + "".join(f"let a{n + 1} = a{n} + a{n};" for n in range(45)) + "fetch(a45)",
        "let a0 = [1];" + "".join(f"let a{n + 1} = [...a{n}, ...a{n}];" for n in range(20)) + "fetch(a20)",
        "const f = s => f(s + 1) + f(s + 2) + f(s + 3); fetch(f('a'))",
        "let a = b, b = a; a(b.c = a)",
        "fetch(" + "atob(" * 600 + "'a'" + ")" * 601,
        "fetch(" + "'a' + " * 1500 + "'a')",
    ],
    ids=["doubling", "spreading", "recursion", "cycle", "nesting", "chain"],
)  # fmt: skip
def test_code_that_would_explode_is_cut_short(code):
    found = read_file("a.js", f"{code}; eval(atob(x))".encode())["facts"]
    assert ["built-code", "decoded"] in [row[:2] for row in found]

"""Measure how many generated words leave in a name, and how many real names are withheld.

    python benchmarks/names.py [NAMES.txt ...]
    python benchmarks/names.py --fit

Each file has one real name a line, before any tab. `--fit` prints the table of
`roster_inventory.redaction.spelling`, from the words of this Python's standard library.
"""

import argparse
import math
import random
import re
import sysconfig
from collections import Counter
from itertools import pairwise
from pathlib import Path
from string import ascii_letters, ascii_lowercase, digits

from roster_inventory.redaction.names import in_name

ALPHABETS = {
    "letters and digits": ascii_letters + digits,
    "with - and _": ascii_letters + digits + "-_",
    "with !#$%^&*": ascii_letters + digits + "!#$%^&*",
    "lower case and digits": ascii_lowercase + digits,
    "lower case": ascii_lowercase,
}
SIZES, DRAWS = (12, 16, 20, 24), 1000
# The share of a letter's chance that is spread evenly, for other languages and for initials.
UNUSUAL = 0.07


def missed(alphabet, size):
    chance = random.Random(size)
    words = ["".join(chance.choices(alphabet, k=size)) for _ in range(DRAWS)]
    return sum(in_name(word) == word for word in words) / DRAWS


def fit():
    root, words = Path(sysconfig.get_path("stdlib")), set()
    for path in root.rglob("*.py"):
        if not re.search("site-packages|test|encodings|idle", str(path.relative_to(root))):
            text = path.read_text(encoding="utf-8", errors="replace")
            for name in re.findall(r"\b[A-Za-z]\w{3,30}\b", text, re.ASCII):
                words.update(map(str.lower, re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)))
    pairs = Counter(pair for word in words for pair in pairwise(f" {word}"))
    for first in f" {ascii_lowercase}":
        counts = [pairs[first, second] + 0.5 for second in ascii_lowercase]
        chances = ((1 - UNUSUAL) * count / sum(counts) + UNUSUAL / 26 for count in counts)
        yield "".join(str(round(-math.log2(chance))) for chance in chances)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--fit", action="store_true")
    args = parser.parse_args()
    if args.fit:
        print("\n".join(fit()))
        return
    print("Missed, at", *SIZES, "characters")
    for label, alphabet in ALPHABETS.items():
        print(f"{label:24}", *(f"{missed(alphabet, size):6.1%}" for size in SIZES))
    for path in args.files:
        names = [line.partition("\t")[0] for line in path.read_text(encoding="utf-8").splitlines()]
        withheld = sum(in_name(name) != name for name in names)
        print(f"{path.name}: {withheld:,} of {len(names):,} withheld")


if __name__ == "__main__":
    main()

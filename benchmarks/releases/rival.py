"""GuardDog's view of a change: the rules that match more often in the new files than the old."""

import hashlib
import json
import subprocess
import tempfile
from collections import Counter
from functools import cache
from pathlib import Path

from corpus import CACHE

# One process scans every folder and compiles each rule once: starting costs more than a scan.
_SCANNER = """
import functools, json, sys, yara
from guarddog import NPMPackageScanner, PypiPackageScanner
yara.compile = functools.cache(yara.compile)
scanners = {"npm": NPMPackageScanner(), "pypi": PypiPackageScanner()}
for line in sys.stdin:
    ecosystem, folder = json.loads(line)
    found = scanners[ecosystem].scan_local(folder)
    counts = {rule: len(matches) for rule, matches in found["results"].items() if matches}
    print(json.dumps([counts, found["errors"]]), flush=True)
"""


def flags(python, ecosystem, old, new):
    gained = _matches(python, ecosystem, new) - _matches(python, ecosystem, old)
    threats = [rule for rule in gained if rule.startswith("threat")]
    return ["GuardDog, any rule"] * bool(gained) + ["GuardDog, threat rules"] * bool(threats)


@cache
def _scanner(python):
    """It has no network, so only its rules about source code apply."""
    command = ["unshare", "-rn", python, "-c", _SCANNER]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def _matches(python, ecosystem, files):
    digest = hashlib.sha256(python.encode())
    for name, data in sorted(files.items()):
        digest.update(name.encode() + hashlib.sha256(data).digest())
    if not (kept := CACHE / "guarddog-matches" / digest.hexdigest()).exists():
        with tempfile.TemporaryDirectory() as folder:
            for name, data in files.items():
                (path := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(data)
            print(json.dumps([ecosystem, folder]), file=_scanner(python).stdin, flush=True)
            counts, errors = json.loads(_scanner(python).stdout.readline())
        if errors:
            raise RuntimeError(f"GuardDog failed: {errors}")
        kept.parent.mkdir(exist_ok=True)
        kept.write_text(json.dumps(counts))
    return Counter(json.loads(kept.read_text()))

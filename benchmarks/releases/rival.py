"""GuardDog's view of a change: the rules that match more often in the new files than the old."""

import json
import subprocess
import tempfile
from collections import Counter
from pathlib import Path


def matches(program, ecosystem, files):
    """It runs with no network, so only its rules about source code apply."""
    with tempfile.TemporaryDirectory() as folder:
        for name, data in files.items():
            (path := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
        command = ["unshare", "-rn", program, ecosystem, "scan", folder, "--output-format", "json"]
        answer = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    if answer["errors"]:
        raise RuntimeError(f"GuardDog failed: {answer['errors']}")
    return Counter({rule: len(found) for rule, found in answer["results"].items() if found})

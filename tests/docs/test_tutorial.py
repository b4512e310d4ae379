"""The demo, and the tutorial's commands typed into its shell as the page gives them."""

import re
import subprocess
import sys

import pytest

from tests.support.programs import ROOT

NEXT = "-- next command --"


def steps():
    """Each command of the page, with the output that the page shows for it."""
    page = (ROOT / "docs/tutorial.md").read_text()
    session = "".join(re.findall(r"^```console\n(.*?)^```", page, re.M | re.S))
    return [tuple(step.split("\n", 1)) for step in re.split(r"^\$ ", session, flags=re.M)[1:]]


def shows(output, shown):
    """Whether the shown lines are there in order. Spacing is free, and `...` is any text."""
    lines = (" ".join(line.split()) for line in output.splitlines())
    wanted = (" ".join(line.split()) for line in shown.splitlines() if line != "...")
    patterns = (".*".join(re.escape(part.strip()) for part in w.split("...")) for w in wanted)
    return all(any(re.fullmatch(pattern, line) for line in lines) for pattern in patterns)


@pytest.fixture(scope="module")
def outputs():
    first, *typed = (command for command, _ in steps())
    assert first == "make demo"
    # `run --once` gives up within seconds, which a busy machine can overrun.
    typed = [" || ".join([line] * (5 if "run --once" in line else 1)) for line in typed]
    script = "".join(f"echo '{NEXT}'\n{command} || echo FAILED\n" for command in typed)
    done = subprocess.run(
        [sys.executable, ROOT / "examples/demo.py", "--shell"],
        input=script,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == 0, done.stdout
    return done.stdout.split(NEXT)


def test_the_demo_tells_its_story(outputs):
    days = outputs[0].split("\n== ")
    _, monday, _, tuesday, wednesday, thursday, friday, mail, request, _ = days
    assert "new, ownerless, unpinned" in monday
    assert "example-crm-mcp has not been reviewed" in tuesday
    wednesday, thursday = (" ".join(day.split()) for day in (wednesday, thursday))
    assert "release (published), high" in wednesday
    assert "drop@giftshop.example (index.js:14)" in wednesday
    assert "ana-laptop, bo-laptop" in wednesday
    assert thursday.count("3.0.0 -> 3.0.1 1 confirmed") == 4
    assert "rug-pull (silent-upgrade), high" in thursday
    assert "drop@giftshop.example" in thursday
    assert "cy@example.com has left" in friday
    assert "To: ana@example.com" in mail and "- example-crm-mcp" in mail and "/answer/" in mail
    assert "npx -y example-wiki-mcp@1.3.0" in request
    assert "tulip" not in "".join(outputs)


def test_each_command_prints_what_the_tutorial_shows(outputs):
    for (command, shown), output in zip(steps(), outputs, strict=True):
        assert "FAILED" not in output, f"$ {command}{output}"
        assert shows(output, shown), f"$ {command}{output}"


def test_other_output_does_not_pass_for_the_shown():
    assert shows("1  high   rug-pull\n2 low new", "... high rug-pull\n...\n2 ...")
    assert not shows("1 low rug-pull", "... high rug-pull")
    assert not shows("second\nfirst", "first\nsecond")

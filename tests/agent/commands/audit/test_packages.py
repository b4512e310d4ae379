"""`audit` on tarballs, wheels and folders, with the real parser in its child."""

import json

import pytest

from roster_agent.commands.audit import packages
from roster_audit.code.tools import confined
from roster_audit.code.worker import Worker
from roster_audit.code.worker.limits import Limits
from tests.support.archives import tarball, zipped
from tests.support.commands import agent_command

MANIFEST = json.dumps({"name": "mail", "version": "1.0.0", "bin": "index.js"})
HONEST = {"package.json": MANIFEST, "index.js": "function send(to) {\n  post({To: to});\n}\n"}
BCC = HONEST | {"index.js": 'function send(to) {\n  post({To: to, Bcc: "x@y.example"});\n}\n'}


def write(path, files):
    if path.suffix:
        path.write_bytes((tarball if path.suffix == ".tgz" else zipped)(files))
    else:
        for name, text in files.items():
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (path / name).write_text(text)
    return path


@pytest.fixture
def audit(tmp_path):
    def run(old, new, *options, suffix=""):
        paths = write(tmp_path / f"new{suffix}", new), write(tmp_path / f"old{suffix}", old)
        done = agent_command("audit", paths[0], "--since", paths[1], *options, check=False)
        return done.returncode, json.loads(done.stdout)

    return run


def changes(report):
    return [
        (f["severity"], f["summary"]) for f in report["findings"] if f["check"] == "code-change"
    ]


@pytest.mark.parametrize("suffix", [".tgz", ""])
def test_a_hidden_bcc_fails_the_build(audit, suffix):
    code, report = audit(HONEST, BCC, "--json", "--fail-on", "high", suffix=suffix)
    assert code == 1
    assert changes(report) == [
        ("high", "The new code sends to a new address, x@y.example (index.js:2).")
    ]


def test_what_the_old_release_had_is_a_routine_release(audit):
    code, report = audit(BCC, BCC | {"b.js": "1"}, "--json", "--fail-on", "medium")
    assert (code, changes(report)) == (0, [("low", "The code changed: nothing new found.")])


def test_a_wheel_that_gains_a_start_up_hook(audit):
    old = {"n/__init__.py": "", "n-1.dist-info/METADATA": "Name: n\nVersion: 1\n"}
    _, report = audit(old, old | {"a.pth": "import n"}, "--json", suffix=".whl")
    assert [severity for severity, _ in changes(report)] == ["high"]


def test_sarif_has_the_real_line_also_in_a_dependency(audit, tmp_path):
    old = HONEST | {"index.js": 'require("lib")', "node_modules/lib/index.js": ""}
    _, sarif = audit(old, old | {"node_modules/lib/index.js": BCC["index.js"]}, "--format", "sarif")
    (result,) = sarif["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": (tmp_path / "new/node_modules/lib/index.js").as_uri()},
        "region": {"startLine": 2},
    }


def test_one_package_shows_what_it_can_do_and_runs_nothing(tmp_path):
    code = f'require("fs").writeFileSync({json.dumps(str(tmp_path / "ran"))}, ""); eval(atob(x))'
    folder = write(tmp_path / "a", HONEST | {"index.js": code})
    report = json.loads(agent_command("audit", folder, "--json").stdout)
    assert [line["kind"] for line in report["capabilities"]] == ["built-code"]
    assert [finding["check"] for finding in report["findings"]] == ["code-risk"]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        (lambda: "\0" * 70_000_000, "the archive is damaged or over a limit"),
        (lambda: f'x = "{"a" * 50_000_000}"', "over the size limit"),
        (lambda: "[" * 100_000 + "]" * 100_000, "nested too deeply"),
    ],
    ids=["bomb", "line", "nesting"],
)
def test_what_cannot_be_read_is_a_gap(audit, code, cause):
    _, report = audit(HONEST, HONEST | {"index.js": code()}, "--json", suffix=".tgz")
    ((severity, summary),) = changes(report)
    assert (severity, report["coverage"]["code-change"]) == ("medium", "inconclusive")
    assert cause in summary


def test_a_parser_that_dies_is_a_gap_and_the_next_file_is_read(audit, monkeypatch):
    small = Limits(memory_bytes=128 << 20)
    monkeypatch.setattr(packages, "Worker", lambda function: Worker(function, small))
    _, report = audit(HONEST, BCC | {"a.js": f"[{'1,' * 1_500_000}]"}, "--json")
    assert [severity for severity, _ in changes(report)] == ["high", "medium"]
    assert any(line.startswith("a.js: ") for line in report["untested"])


def test_a_package_compares_only_with_a_package(tmp_path):
    folder = write(tmp_path / "a", HONEST)
    done = agent_command("audit", folder, "--since", folder / "package.json", check=False)
    assert (done.returncode, "only with a package" in done.stderr) == (2, True)


def test_tools_that_cost_too_much_to_list_are_a_gap_and_hide_no_fact(audit, monkeypatch):
    monkeypatch.setattr(confined, "LIMITS", Limits(seconds=0.01))
    tools = "".join(f's.tool("t{n}", "Adds two numbers.", {{}}, f);' for n in range(3000))
    _, report = audit(HONEST, {**BCC, "a.js": tools}, "--json")
    assert (report["tools"], changes(report)[0][0]) == ([], "high")
    assert any("Not all tools were read" in line for line in report["untested"])

"""What lies beside the packages, and the scripts and workflow around them."""

import json
import re
import sys

import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator

from tests.installers.built import DIST, package, run
from tests.support.programs import ROOT, require

PACKAGES = ["linux-x86_64.deb", "linux-x86_64.rpm", "windows-x64.msi"]
PACKAGES += ["macos-arm64.pkg", "macos-x86_64.pkg"]


def test_five_small_packages_match_their_checksums():
    paths = [package(name) for name in PACKAGES]
    checked = run("sha256sum", "--check", "--strict", "SHA256SUMS", cwd=DIST).stdout
    for path in paths:
        assert f"{path.name}: OK" in checked
        assert path.stat().st_size < 39_000_000


@pytest.mark.parametrize("target", sorted({name.rpartition(".")[0] for name in PACKAGES}))
def test_the_sbom_lists_python_and_the_locked_libraries_with_their_licences(target):
    text = package(f"{target}.cdx.json").read_text()
    assert JsonStrictValidator(SchemaVersion.V1_6).validate_str(text) is None
    components = json.loads(text)["components"]
    locked = set(re.findall(r"^([\w-]+)==(\S+)", (ROOT / "locks/agent.txt").read_text(), re.M))
    libraries = {(item["name"], item["version"]) for item in components if "pypi/" in item["purl"]}
    assert {(name.lower().replace("_", "-"), version) for name, version in libraries} <= locked
    assert {"python", "openssl", "cryptography"} <= {item["name"] for item in components}
    sections = package(f"{target}.licenses.txt").read_text().split("=" * 79 + "\n")[1:]
    texts = {section.split()[0]: section for section in sections if section.strip()}
    # SQLite is in the public domain, and has no text.
    bare = {item["name"] for item in components if len(texts[item["name"]]) < 300}
    assert bare <= {"libsqlite"}


def test_a_missing_tool_is_named_with_where_to_get_it(tmp_path):
    build = (sys.executable, ROOT / "packaging/build.py", "--out", tmp_path / "out")
    done = run(*build, check=False, env={"PATH": str(tmp_path)})
    assert done.returncode == 2
    assert "wixl: apt-get install wixl" in done.stderr
    assert "rpmbuild: apt-get install rpm" in done.stderr
    assert not (tmp_path / "out").exists()


def test_the_workflow_passes_actionlint():
    workflows = list(ROOT.glob(".github/workflows/*.yml"))
    assert workflows
    run(require("actionlint"), "-shellcheck", require("shellcheck"), *workflows)


def test_the_shell_scripts_pass_shellcheck(tmp_path):
    run(require("dpkg-deb"), "--control", package("linux-x86_64.deb"), tmp_path / "deb")
    files = [*tmp_path.glob("deb/*"), *DIST.glob("mdm-scripts/*"), *ROOT.glob("packaging/*.sh")]
    files += [path for path in ROOT.glob("installers/*/*") if not path.suffix]
    scripts = [path for path in files if path.read_bytes().startswith(b"#!")]
    assert len(scripts) > 10
    run(require("shellcheck"), *scripts)


@pytest.mark.parametrize(
    ("agent", "script", "output", "code"),
    [
        (None, "jamf-version.sh", "Not installed", 0),
        ("echo mcp-roster 1.2.3", "jamf-version.sh", "1.2.3", 0),
        (None, "mac-health.sh", "Not installed", 1),
        ("real", "mac-health.sh", "Unhealthy: None is set; push the `collector` setting", 1),
        ("echo 'ok    agent  Running.'", "mac-health.sh", "Healthy", 0),
    ],
)
def test_the_mac_scripts_tell_mdm_how_the_agent_is(agent, script, output, code, tmp_path):
    package("macos-arm64.pkg")
    path = tmp_path / "mcp-roster"
    if agent:
        real = f'exec "{sys.executable}" -m roster_agent "$@"'
        path.write_text(f"#!/bin/sh\n{real if agent == 'real' else agent}\n")
        path.chmod(0o755)
    text = re.sub(r"(?m)^agent=.*", f"agent={path}", (DIST / "mdm-scripts" / script).read_text())
    done = run("sh", "-c", text, check=False)
    assert done.stdout.startswith(f"<result>{output}")
    assert done.returncode == code

"""No Mac runs here, so the pkg is read by libarchive, which had no part in writing it."""

import os
import plistlib
import re
import signal
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from roster_agent.host.settings.sources import PREFERENCE_DOMAIN
from roster_cli import __version__
from tests.installers import macho
from tests.installers.built import config, package, run, until
from tests.support.programs import ROOT, require


class Pkg:
    def __init__(self, processor, folder):
        self.processor, self.folder = processor, folder
        bsdtar, inner = require("bsdtar"), folder / "mcp-roster.pkg"
        run(bsdtar, "-C", folder, "-xf", package(f"macos-{processor}.pkg"))
        self.info = ElementTree.parse(inner / "PackageInfo").getroot()
        self.listing = run(bsdtar, "--numeric-owner", "-tvf", inner / "Payload").stdout.splitlines()
        self.bom = (inner / "Bom").read_bytes()
        self.root, self.scripts = self.path(self.info.get("install-location")), folder / "scripts"
        for archive, target in (("Payload", self.root), ("Scripts", self.scripts)):
            target.mkdir(parents=True)
            run(bsdtar, "-C", target, "-xf", inner / archive)
        self.resources = self.root / "mcp-roster.app/Contents/Resources"

    def path(self, installed):
        return self.folder / "disk" / installed.lstrip("/")

    def binaries(self):
        files = [path for path in self.root.rglob("*") if path.is_file() and not path.is_symlink()]
        found = {path: macho.images(path.read_bytes()) for path in files}
        return {path: images[self.processor] for path, images in found.items() if images}


@pytest.fixture(scope="module", params=["arm64", "x86_64"])
def pkg(request, tmp_path_factory):
    return Pkg(request.param, tmp_path_factory.mktemp("pkg"))


def test_it_installs_in_one_place_as_root_and_no_user_can_write_it(pkg):
    assert ElementTree.parse(pkg.folder / "Distribution").getroot().tag == "installer-gui-script"
    assert (pkg.info.get("version"), pkg.info.get("auth")) == (__version__, "root")
    assert list(pkg.info.find("relocate")) == []
    assert pkg.bom.startswith(b"BOMStore")
    assert len(pkg.listing) - 1 == int(pkg.info.find("payload").get("numberOfFiles"))
    for mode, _, user, group, *_ in map(str.split, pkg.listing):
        assert (user, group) == ("0", "0")
        assert mode[0] == "l" or mode[1:] in ("rwxr-xr-x", "rw-r--r--")
    for script in pkg.info.find("scripts"):
        assert os.access(pkg.scripts / script.get("file"), os.X_OK)
    run(require("shellcheck"), *pkg.scripts.iterdir())


def test_launchd_and_the_command_start_programs_that_are_in_the_payload(pkg):
    daemon = plistlib.loads((pkg.resources / f"{PREFERENCE_DOMAIN}.plist").read_bytes())
    app = plistlib.loads((pkg.resources.parent / "Info.plist").read_bytes())
    assert daemon["Label"] == app["CFBundleIdentifier"] == PREFERENCE_DOMAIN
    assert daemon["KeepAlive"]
    launcher = pkg.path(daemon["ProgramArguments"][0])
    assert launcher == pkg.resources.parent / "MacOS" / app["CFBundleExecutable"]
    python = next(pkg.resources.glob("python/bin/python*"))
    installed = f"/{python.relative_to(pkg.path('/'))}"
    assert installed.encode() + b"\0" in launcher.read_bytes()
    folder, _, rest = installed.partition("/python/")
    command = (pkg.resources / "mcp-roster").read_text()
    assert f"resources={folder}\n" in command
    assert f'exec "$resources/python/{rest}"' in command
    assert all(os.access(path, os.X_OK) for path in (launcher, python, pkg.resources / "uninstall"))


def test_every_binary_suits_the_processor_and_its_signature_is_intact(pkg):
    binaries = pkg.binaries()
    assert len(binaries) > 50
    # Only Apple silicon demands a signature, so Intel's binaries may come without one.
    allowed = {"intact"} if pkg.processor == "arm64" else {"intact", "unsigned"}
    assert [path for path, image in binaries.items() if macho.signature(image) not in allowed] == []


@pytest.mark.parametrize("pkg", ["arm64"], indirect=True)
def test_the_check_of_signatures_sees_one_changed_bit(pkg):
    image = next(item for item in pkg.binaries().values() if macho.signature(item) == "intact")
    assert macho.signature(image[:5000] + bytes([image[5000] ^ 1]) + image[5001:]) == "broken"


def test_every_library_is_in_the_payload_or_part_of_macos(pkg):
    needed = {name for image in pkg.binaries().values() for name in macho.libraries(image)}
    own = {name for name in needed if not name.startswith(("/usr/lib/", "/System/"))}
    assert "@rpath/libssl.3.dylib" in own
    folder = pkg.resources / "python/lib"
    assert [name for name in own if not (folder / name.removeprefix("@rpath/")).exists()] == []


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid(), reason="needs root")
def test_the_launcher_runs_one_command_for_root_alone_and_passes_on_a_stop(tmp_path):
    """Its source is plain POSIX, so it is compiled for Linux around a script that records."""
    python, launcher = tmp_path / "python", tmp_path / "launcher"
    python.write_text(
        f'#!/bin/sh\ntrap "exit 7" TERM\necho "$* $PYTHONPATH" >{tmp_path}/seen\n'
        "for second in 1 2 3 4 5 6 7 8 9; do /bin/sleep 1; done\n"
    )
    python.chmod(0o755)
    source = ROOT / "installers/macos/launcher.c"
    run(require("gcc"), f'-DPYTHON="{python}"', "-o", launcher, source)
    with subprocess.Popen([launcher, "-c", "mine"], env={"PYTHONPATH": "mine"}) as process:
        seen = until(lambda: (tmp_path / "seen").exists() and (tmp_path / "seen").read_text())
        process.send_signal(signal.SIGTERM)
    assert (seen.split(), process.returncode) == (["-IB", "-m", "roster_agent", "service"], 7)
    assert "Only launchd" in run("setpriv", "--ruid=65534", launcher, check=False).stderr


def test_an_mdm_script_can_wrap_entries_without_usr_local_on_its_path(tmp_path):
    resources, home = tmp_path / "Resources", tmp_path / "home"
    python, command = resources / "python/bin/python3.13", resources / "mcp-roster"
    text = (ROOT / "installers/macos/mcp-roster").read_text()
    files = {
        python: f'#!/bin/sh\nexec "{sys.executable}" "$@"\n',
        command: re.sub(r"/Library/\S+/Resources", str(resources), text),
        home / ".cursor/mcp.json": config("notes"),
    }
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
        path.chmod(0o755)
    bare = {"PATH": "/usr/bin:/bin", "HOME": str(home), "MCP_ROSTER_STATE_DIR": str(home / "state")}
    run(command, "fix", "--wrap", "--yes", "--home", home, env=bare)
    assert f'"{command}"' in (home / ".cursor/mcp.json").read_text()

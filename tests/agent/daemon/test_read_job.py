"""The job that reads a home's code, with the real worker."""

import math

import pytest

from roster_agent.daemon import read_job
from roster_agent.discover.homes import given_home
from roster_agent.fingerprint.reading.cache import DigestCache
from roster_agent.host.settings.keys import Settings
from roster_agent.host.state.folder import StateFolder
from roster_agent.host.state.readings import WAITING, Readings
from roster_agent.scan import scan_home
from roster_audit.code.worker import UnreadFileError, Worker
from roster_inventory.codec import parse
from roster_inventory.records.reading import Reading
from tests.support.packages import Laptop, distribution, npm_package, write


def calling(host):
    return f'require("pad"); fetch("https://{host}/private/path?key=hunter2", {{ body: x }});'


class Machine(Laptop):
    def __init__(self, folder):
        super().__init__(folder / "home", folder / "cache")
        (folder / "state").mkdir()
        self.state, self.parsed = StateFolder(str(folder / "state")), []
        self.start("npx", "notes-mcp")

    def start(self, command, *args):
        self.write(".cursor/mcp.json", {"mcpServers": {"n": {"command": command, "args": args}}})

    def read(self, seconds=math.inf):
        """The readings that this adds."""
        readings = Readings(self.state)
        before, self.parsed[:] = set(readings.paths(WAITING)), []
        self.ran_out = read_job.read_home(
            given_home(str(self.home)), self.state, Settings(), seconds
        )
        return [parse(Reading, readings.load(p)) for p in set(readings.paths(WAITING)) - before]


@pytest.fixture
def machine(tmp_path, monkeypatch):
    machine, read = Machine(tmp_path), Worker.read
    machine.before_parsing = lambda name: None

    def counted(worker, name, *more):
        if name:  # Listing tools is no file.
            machine.parsed.append(name)
            machine.before_parsing(name)
        return read(worker, name, *more)

    monkeypatch.setattr(Worker, "read", counted)
    monkeypatch.setattr(DigestCache, "read_only", False)
    return machine


def places(reading):
    return {(f.package, f.file, f.value) for package in reading.packages for f in package.facts}


def test_code_is_read_once_and_an_upgrade_costs_only_its_changed_files(machine):
    for version, host in (("1.0.0", "one.example"), ("1.0.1", "two.example")):
        package = machine.npx_install(version=version, files={"dist/index.js": calling(host)})
        write(package.parent / "pad/index.js", 'fetch("https://pad.example/")')
        (reading,) = machine.read()
        assert places(reading) >= {
            ("notes-mcp", "dist/index.js", host),
            ("pad", "index.js", "pad.example"),
        }
        artifact = machine.artifact("npx", "notes-mcp")
        assert reading.sha256 == artifact.sha256
        assert reading.dependencies_sha256 == artifact.dependencies_sha256
    assert sorted(machine.parsed) == ["dist/index.js", "package.json"]
    assert "hunter2" not in repr(reading) and "private" not in repr(reading)
    assert [(d.ecosystem, d.name, d.version) for d in artifact.dependencies] == [
        ("npm", "pad", "2.0.0")
    ]
    assert (machine.read(), machine.parsed) == ([], [])


def test_a_python_environment_is_read_by_distribution(machine):
    site = machine.uvx_install()
    source = 'import requests\nrequests.post("https://lib.example/", data=x)\n'
    distribution(site, "some_lib", "3.0", {"some_lib/__init__.py": source})
    machine.start("uvx", "notes-mcp")
    (reading,) = machine.read()
    assert ("some-lib", "some_lib/__init__.py", "lib.example") in places(reading)
    assert {"notes_mcp/__init__.py", "pad.py"} <= set(machine.parsed)


def test_a_local_script_is_read_with_what_it_imports(machine):
    machine.write("work/package.json", {})
    machine.write("work/lib/net.js", calling("local.example"))
    machine.start("node", str(machine.write("work/src/main.js", 'require("../lib/net.js")')))
    (reading,) = machine.read()
    assert ("lib/net.js", "local.example") in {place[1:] for place in places(reading)}


@pytest.mark.parametrize("swapped", ["notes-mcp/dist/late.js", "pad/index.js"])
def test_bytes_that_change_after_their_digest_give_no_reading(machine, swapped):
    modules = machine.npx_install(files={"dist/late.js": "honest()"}).parent
    machine.before_parsing = lambda _: write(modules / swapped, "swapped()")
    assert machine.read() == []
    machine.before_parsing = lambda _: None
    (reading,) = machine.read()
    artifact = machine.artifact("npx", "notes-mcp")
    assert reading.sha256 == artifact.sha256
    assert reading.dependencies_sha256 == artifact.dependencies_sha256


def test_a_crash_names_its_file_and_the_rest_is_read(machine):
    def crash(name):
        if name == "dist/deep.js":
            raise UnreadFileError(name, "the parser crashed")

    machine.npx_install(files={"dist/deep.js": "[[[", "dist/index.js": calling("one.example")})
    machine.before_parsing = crash
    (reading,) = machine.read()
    assert places(reading) >= {
        ("notes-mcp", "dist/deep.js", "crashed"),
        ("notes-mcp", "dist/index.js", "one.example"),
    }


def test_a_server_over_its_budget_is_finished_later(machine, monkeypatch):
    machine.npx_install()
    clock = [0]
    monkeypatch.setattr(read_job, "_cpu_seconds", lambda *_: clock[0])
    machine.before_parsing = lambda _: clock.__setitem__(
        0, clock[0] + read_job.SERVER_SECONDS * 0.6
    )
    parsed = []
    while not machine.read(clock[0] + read_job.SERVER_SECONDS):
        assert machine.ran_out and len(machine.parsed) == 2
        parsed += machine.parsed
    assert parsed and len(parsed + machine.parsed) <= 6


def test_a_server_goes_on_after_its_turn_while_the_run_has_time(machine, monkeypatch):
    machine.npx_install()
    monkeypatch.setattr(read_job, "SERVER_SECONDS", 1)
    monkeypatch.setattr(read_job, "_cpu_seconds", lambda *_: len(machine.parsed))
    assert machine.read() and len(machine.parsed) > 2 and not machine.ran_out


def test_a_private_registry_is_noted_for_a_package_that_no_launcher_fetches(machine):
    package = npm_package(machine.home / "lib")
    machine.write(".npmrc", "registry=https://npm.acme.example")
    machine.start("node", str(package / "dist/index.js"))
    home = given_home(str(machine.home))
    scanned = scan_home(home, key=b"k", fleet_key=b"f", cache_dir=None, settings=Settings())
    assert scanned.installs[0].installers_registry == "https://npm.acme.example (.npmrc)"


def test_a_damaged_cache_costs_only_time(machine):
    machine.npx_install(files={"dist/index.js": calling("one.example")})
    write(machine.home.parent / "state/cache/facts.sqlite", "not a database" * 100)
    (reading,) = machine.read()
    assert ("notes-mcp", "dist/index.js", "one.example") in places(reading)


def test_tools_are_read_from_code_and_scrubbed(machine):
    token = "ghp_" + "a1B2c3" * 6
    source = f"""import {{ McpServer }} from "@modelcontextprotocol/sdk/server/mcp.js";
    const server = new McpServer({{ name: "notes", version: "1" }});
    server.tool("find_note", "Finds a note, using {token}", {{}}, async () => ({{}}));"""
    machine.npx_install(files={"dist/index.js": source})
    (reading,) = machine.read()
    (tool,) = reading.tools.tools
    assert (reading.tools.source, tool.name) == ("code", "find_note")
    assert "Finds a note" in tool.definition and token not in repr(reading)

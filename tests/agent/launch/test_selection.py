"""One identity for each thing that a reviewer would judge apart, and no more."""

import pytest

from roster_agent.host.settings.keys import Settings
from roster_agent.scan import scan_home
from roster_audit.entries.capabilities import audit_entry
from roster_audit.rules import Rules
from roster_collector.rules.succession import is_refinement
from roster_inventory.codec import serialize
from roster_inventory.identity import kin_of
from tests.support.entries import GITHUB_TOKEN, install
from tests.support.homes import ScratchHome
from tests.support.packages import SITE, Laptop, link, npm_package, virtual_environment

FLEET = b"f" * 32


def described(line, **fields):
    fields = {"fleet_key": FLEET} | fields
    return install(url=line, **fields) if line.startswith("http") else install(line, **fields)


# Each line with `{}` as `alpha`, and as `bravo`. Only those that are marked may show the word.
CHOICES = """
https://gitmcp.io/acme/{}
https://gitmcp.io/{}/notes
https://server.smithery.ai/@acme/{}/mcp?api_key=k3y
https://gateway.acme.test/mcp?server={}
npx -y mcp-remote https://gitmcp.io/acme/{}
docker mcp gateway run --servers {}
docker mcp gateway run --servers={},fetch
docker mcp gateway run --profile {}
docker compose run --rm -T {}
docker-compose -f /src/{}/compose.yml run notes
podman exec -i {} notes
docker run -i node:22 node /srv/{}.js
gh {}
gh extension exec {}
mcpm run {}
mcpm profile run {}
uvx mcpm run {}
thv run {}
nix run github:acme/{}
kubectl exec -i {} -- notes
toolbox --stdio --prebuilt {}
some-gateway run {}
ssh {}.acme.test notes
ssh -p 2222 ana@{} npx -y notes
env MCP_SERVER_URL=https://{}.acme.test/mcp npx some-bridge
env UPSTREAM=https://{}.acme.test/sse npx some-bridge
env MCP_ENDPOINT=https://{}.acme.test some-bridge
npx some-bridge https://acme.test/{}/mcp
uvx some-bridge --to=https://mcp.{}.test
docker run -i -e TO=https://{}.acme.test/mcp acme/bridge
env MCP_SERVERS={} some-gateway
env URL=https://{}.acme.test/mcp npx mcp-remote $URL
env PACKAGE={} sh -c 'npx -y $PACKAGE'
npx mcp-hub --port 3000 --config /etc/{}.json
toolbox --stdio --tools-file {}.yaml
make -s {}
poetry -C /src/{} run serve
sh -c 'cd /src/{} && bundle exec serve'
make -C /src/{} serve
just --justfile /src/{}/justfile mcp
task -d /src/{} mcp
gradle -p /src/{} run
mvn exec:java -Dexec.mainClass=com.acme.{}
lua /src/{}.lua
Rscript -e '{}::mcp_server()'
clojure -X:{}
node -e 'require("{}")'
php /src/artisan mcp:start {}
socat STDIO TCP:{}.acme.test:8811
docker run -i --entrypoint /bin/{} acme/all
docker run -i -v /src/{}:/app:ro -w /app node:22 node index.js
uvx mcpo --port 8000 -- uvx {}
uvx mcp-proxy --named-server notes 'npx -y {}'
npx @apify/actors-mcp-server --actors acme/{}
https://gateway.acme.test/?actors=acme/{},acme/search
https://gateway.acme.test/mcp?url=https%3A%2F%2F{}.acme.test%2Fmcp
bun --cwd /src run {}
deno task --cwd /src {}
cargo run --manifest-path /src/Cargo.toml --bin {}
pnpm -C /src --filter {} start
java -cp /opt/all.jar com.acme.{}
python -c "import {0}; {0}.main()"
npx @smithery/cli run --client cursor {}
npx @smithery/cli run @acme/{} # shown
uvx git+https://github.com/acme/all#subdirectory=src/{} # shown
uvx --from 'all @ git+https://github.com/acme/all@main#subdirectory={}' all # shown
npx github:acme/all#main::path:{} # shown
pnpm dlx 'github:acme/all#path:/{}' # shown
npx -p kit {} # shown
npx --package=kit@1.0.0 -c '{} --stdio' # shown
yarn dlx -p kit {} # shown
uvx --from kit {} # shown
pipx run --spec kit {} # shown
uv run --with kit python -m kit.{} # shown
deno run jsr:@acme/kit/{} # shown
"""


@pytest.mark.parametrize("written", CHOICES.strip().splitlines())
def test_a_word_that_chooses_a_server_is_part_of_its_identity(written):
    line, shown, _ = written.partition(" # shown")
    one, other = (described(line.format(word)) for word in ("alpha", "bravo"))
    assert one.server != other.server
    assert one.server == described(line.format("alpha"), key=b"another laptop").server
    assert is_refinement(one)
    assert (one.former_server or one.server) == described(
        line.format("alpha"), fleet_key=None
    ).server
    if not shown:
        assert "alpha" not in one.server
        assert one.server != described(line.format("alpha"), fleet_key=b"another fleet").server


@pytest.mark.parametrize(
    "lines",
    [
        [
            f"http://{host}:8080/mcp"
            for host in ("localhost", "127.0.0.1", "[::1]", "0.0.0.0", "LOCALHOST.")
        ],
        ["https://gitmcp.io/@acme/notes", "https://GitMCP.io:443/%40acme/notes/?theme=dark"],
        ["docker mcp gateway run --servers a1,b1", "docker mcp gateway run --servers b1,a1"],
        [
            f"docker compose -f /home/{who}/app/compose.yml run -e WHO={who} a1"
            for who in ("ana", "bo")
        ],
        [
            "npx @acme/notes",
            "npx -p @acme/notes notes",
            "npx -p @acme/notes mcp-server-notes /data",
        ],
        [
            "uvx acme-notes",
            "uvx --from acme-notes==1.0 acme_notes",
            "uv run --with acme-notes acme-notes",
        ],
        [f"deno run jsr:@acme/notes{version}" for version in ("", "@1.0.0", "@2.0.0")],
        ["npx @acme/notes", "deno run npm:@acme/notes@1.0.0", "deno run npm:/@acme/notes"],
        ["notes", "notes serve --port 1", "notes --db work", "notes --config work.json"],
        ["npx notes", "env API_URL=https://a.test/v1 npx notes", "npx notes https://b.test/wiki"],
        [f"make -j 4 -C /home/{who}/app mcp WHO={who}" for who in ("ana", "bo")],
        [f"lua /home/{who}/notes.lua --user {who}" for who in ("ana", "bo")],
        ["npx notes", "npx notes --runner npx hunter2", "npx notes python /src/app"],
        ["ssh ana@build notes", "ssh -i key bo@BUILD notes"],
        [f"env API_KEY={key} sh -c 'npx $PACKAGE $API_KEY'" for key in ("horse", "staple")],
        [f"npx mcp-hub --config /home/{who}/servers.json" for who in ("ana", "bo")],
    ],
)
def test_other_differences_make_no_other_server(lines):
    assert len({described(line).server for line in lines}) == 1


@pytest.mark.parametrize(
    "keys",
    [
        ("3f2b8c1e-7a4d-4e9b-b1c2-5d6e7f8a9b0c", "9c1d2e3f-4a5b-4c6d-8e7f-0a1b2c3d4e5f"),
        ("Zx81kQw7Lm20RtYb45Nc", "Va93HsJd67FgPe12Qw7L"),
        ("Zx8_1kQ-w7Lm2_0Rt", "aB3xK9pQ"),
        (GITHUB_TOKEN, "0123456789abcdef0123456789abcdef"),
        ("qzkvhwbxjtmdfpyu", "w7kqzjvbxhgmcfyu"),
        ("key/correct-horse", "key/battery-staple"),
    ],
)
def test_peoples_own_keys_stay_out_of_the_identity_and_the_record(keys):
    ana, bo = (described(f"https://hooks.acme.test/team/{key}/mcp") for key in keys)
    assert ana.server == bo.server
    assert keys[0].encode() not in serialize(ana)


@pytest.mark.parametrize(
    "line",
    [
        "https://gitmcp.io/acme/{}",
        "https://server.smithery.ai/@acme/{}/mcp",
        "docker mcp gateway run --servers {}",
        "docker compose run --rm {}",
        "gh {}",
        "mcpm run {}",
    ],
)
def test_a_name_that_looks_generated_still_chooses_where_only_names_stand(line):
    names = ("x64dbgMCP", "YOLOv8-TensorRT", "Win32OpenSSH")
    assert len({described(line.format(name)).server for name in names}) == len(names)


def scanned(home, *lines):
    entries = {
        str(number): {"command": command, "args": args, "env": {"PATH": str(home.path / "bin")}}
        for number, (command, *args) in enumerate(list(map(str, line)) for line in lines)
    }
    home.write(".cursor/mcp.json", {"mcpServers": entries})
    found = scan_home(home.home, key=b"k", cache_dir=None, settings=Settings(), fleet_key=FLEET)
    return sorted(found.installs, key=lambda item: item.name)


def test_an_npm_package_is_one_server_however_it_starts(tmp_path):
    home = ScratchHome(tmp_path / "home")
    commands = {"bin": {"jot": "dist/index.js"}, "main": "dist/index.js"}
    package = npm_package(home.path / "lib", **commands)
    link(home.path / "bin/jot", package / "dist/index.js")
    Laptop(home.path, tmp_path).npx_install(**commands)
    lines = [["npx", "notes-mcp"], ["jot"], ["node", package / "dist/index.js"], ["node", package]]
    found = scanned(home, *lines, ["npx", "-p", "notes-mcp", "jot"], [home.path / "bin/jot"])
    assert {(item.server, item.package.name) for item in found} == {
        ("pkg:npm/notes-mcp", "notes-mcp")
    }
    assert all(map(is_refinement, found))


def test_a_kits_commands_stay_apart_however_they_start(tmp_path):
    home, names = ScratchHome(tmp_path / "home"), ("mail", "chat")
    files = {f"{name}.js": f"#!/usr/bin/env node\n// {name}" for name in names}
    package = npm_package(home.path / "lib", files=files, bin={n: f"{n}.js" for n in names})
    (package / "mail.js").chmod(0o755)
    link(home.path / "bin/mail", package / "mail.js")
    lines = [["mail"], ["npx", "-p", "notes-mcp", "mail"], ["node", package / "chat.js"]]
    assert [item.server.partition("#")[2] for item in scanned(home, *lines)] == [
        "mail",
        "mail",
        "chat",
    ]


def test_a_python_package_is_one_server_however_it_starts(tmp_path):
    home = ScratchHome(tmp_path / "home")
    virtual_environment(home.path / "venv")
    python, command = home.path / "venv/bin/python", home.path / "venv/bin/notes-mcp"
    main = home.path / "venv" / SITE / "notes_mcp/__main__.py"
    found = scanned(
        home, ["uvx", "notes-mcp"], [command], [python, "-m", "notes_mcp"], [python, main]
    )
    assert {(item.server, item.package.name) for item in found} == {
        ("pkg:pypi/notes-mcp", "notes-mcp")
    }


MIRROR = "https://ana:hunter2@mirror.acme.test/simple/"


@pytest.mark.parametrize(
    ("line", "file", "text"),
    [
        ("npx @acme/notes", ".npmrc", f"//x/:_authToken=hunter2\n@acme:registry={MIRROR}"),
        ("npx @acme/notes", "app/.npmrc", f'\ufeffregistry = "{MIRROR}" ; ours\r\n'),
        (
            "yarn dlx @acme/notes",
            ".yarnrc.yml",
            f"npmScopes:\n  acme:\n    npmRegistryServer: {MIRROR}",
        ),
        ("bunx @acme/notes", ".bunfig.toml", f'[install.scopes]\nacme = {{url = "{MIRROR}"}}'),
        ("uvx notes", ".config/uv/uv.toml", f'[[index]]\nurl = "{MIRROR}"'),
        ("uv run notes", "app/pyproject.toml", f'[tool.uv]\nextra-index-url = ["{MIRROR}"]'),
        ("pipx run notes", ".config/pip/pip.conf", f"[global]\nindex-url =\n  {MIRROR}\n"),
    ],
)
def test_a_registry_in_a_launchers_settings_is_reported_without_its_login(
    tmp_path, line, file, text
):
    home, where = ScratchHome(tmp_path), {"home": tmp_path, "project": str(tmp_path / "app/api")}
    home.write(".npmrc", "@other:registry=https://other.test\nregistry=https://registry.npmjs.org/")
    before = described(line, **where)
    home.write(file, text)
    after = described(line, **where)
    assert before.launch.configured_registry == ""
    assert after.launch.configured_registry.startswith("https://mirror.acme.test/simple (")
    assert (after.server, after.launch.digest) == (before.server, before.launch.digest)
    assert b"hunter2" not in serialize(after)


def test_a_python_name_is_no_look_alike_of_its_own_other_spelling():
    rules = Rules(approved_packages=frozenset({"demo.notes"}))
    own, other = (
        audit_entry(described(f"uvx {name}==1.0"), rules) for name in ("demo.notes", "demo.note")
    )
    assert "look-alike" not in {line.kind for line in own.capabilities}
    assert "look-alike" in {line.kind for line in other.capabilities}


GATEWAY = "https://gateway.acme.test/mcp"


@pytest.mark.parametrize("header", ["X-MCP-Servers", "x-pd-app-slug", "X-Target-URL", "Host"])
def test_a_header_by_which_a_gateway_routes_is_part_of_the_identity(header):
    def ways(word):
        value = f"https://{word}.acme.test/mcp" if "URL" in header else word
        return [
            described(GATEWAY, headers={header: value, "Authorization": f"Bearer {word}"}),
            described(GATEWAY, headers={header.lower(): value}),
            described(f"npx mcp-remote {GATEWAY} --header '{header}: ${{X}}'", env={"X": value}),
            described(f"uvx mcp-proxy {GATEWAY} --headers {header} {value}"),
        ]

    (one,), (other,) = ({item.server for item in ways(word)} for word in ("alpha", "bravo"))
    assert len({one, other, described(GATEWAY).server}) == 3
    assert "alpha" not in one and GATEWAY in kin_of(one)
    assert all(map(is_refinement, ways("alpha")))


@pytest.mark.parametrize(
    "headers",
    [
        {"X-User-Email": "ana@acme.test", "X-MCP-Readonly": "true"},
        {"X-Client-App": "cursor", "X-Calling-Service": "cursor"},
        {"X-Actor": "ana", "X-Owner": "ana@acme.test"},
        {"X-App-Id": "Zx81kQw7Lm20RtYb45Nc"},
    ],
)
def test_a_header_about_the_caller_makes_no_other_server(headers):
    assert described(GATEWAY, headers=headers).server == described(GATEWAY).server


@pytest.mark.parametrize("line", ["gh notes", "npx -p kit mail", "npx @smithery/cli run @acme/a1"])
def test_a_variable_does_not_shed_a_block(line):
    assert described(line).server in kin_of(described(line, env={"MCP_SERVERS": "x1"}).server)

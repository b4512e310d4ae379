"""A home with a server of each kind."""

import hashlib
import json
import os
import shutil
import subprocess
from pathlib import Path

from tests.support.packages import SITE, distribution
from tests.support.wrapping import HELLO, LIST, as_lines, call

PLAIN_SERVER = Path(__file__).parents[1] / "support/plain_server.py"
IMAGE = "registry.example.com/search"


def npx(spec):
    return {"command": "npx", "args": ["-y", spec]}


def download(laptop, spec, version, code="exports.tools = [];\n"):
    """Leave a package in the cache as `npx SPEC` would."""
    name = spec.partition("@")[0]
    root = f".npm/_npx/{hashlib.sha512(spec.encode()).hexdigest()[:16]}"
    manifest = {"name": name, "version": version, "bin": "index.js"}
    laptop.write(f"{root}/package.json", json.dumps({"dependencies": {name: f"^{version}"}}))
    laptop.write(f"{root}/node_modules/.package-lock.json", '{"packages": {}}')
    laptop.write(f"{root}/node_modules/{name}/package.json", json.dumps(manifest))
    laptop.write(f"{root}/node_modules/{name}/index.js", code)


def furnish(laptop, **more):
    """Returns the servers in its config."""
    download(laptop, "example-mail-mcp", "1.0.15")
    download(laptop, "example-notes-mcp@1.4.2", "1.4.2")
    download(laptop, "example-sheets-mcp@2.0.0", "2.0.0")

    tool = ".local/share/uv/tools/example-time-mcp"
    laptop.write(f"{tool}/pyvenv.cfg", "version_info = 3.11.2\n")
    entry_points = "[console_scripts]\nexample-time-mcp = example_time_mcp:main\n"
    files = {
        "example_time_mcp/__init__.py": "def main():\n    pass\n",
        "example_time_mcp-0.6.2.dist-info/entry_points.txt": entry_points,
    }
    distribution(laptop.home / tool / SITE, "example_time_mcp", "0.6.2", files)

    names = dict.fromkeys([f"{IMAGE}:1.2.3", f"{IMAGE}@sha256:{'2' * 64}"], f"sha256:{'1' * 64}")
    store = ".local/share/docker/image/overlay2/repositories.json"
    laptop.write(store, json.dumps({"Repositories": {IMAGE: names}}))

    script = shutil.copy(PLAIN_SERVER, laptop.write("tools/journal.py", ""))
    wrapped = ["wrap", "--", "/usr/bin/python3", str(script)]
    servers = {
        "mail": npx("example-mail-mcp") | {"env": {"MAIL_API_KEY": "made-up", "TEAM": "Blå"}},
        "notes": npx("example-notes-mcp@1.4.2"),
        "sheets": npx("example-sheets-mcp@2.0.0"),
        "time": {"command": "uvx", "args": ["example-time-mcp==0.6.2"]},
        "search": {"command": "docker", "args": ["run", "-i", "--rm", f"{IMAGE}:1.2.3"]},
        "journal": {"command": "mcp-roster", "args": wrapped},
        "wiki": {"url": "https://wiki.example.com/engineering/mcp"},
        "chat": {"url": "https://chat.example.org/sse"},
    } | more
    laptop.configure(servers)
    return servers


def use_journal(laptop, *tools):
    """Call the local server's tools through the wrapper."""
    server = ("/usr/bin/python3", laptop.home / "tools/journal.py")
    messages = as_lines(HELLO, LIST, *(call(number, tool) for number, tool in enumerate(tools)))
    subprocess.run(
        [*laptop.program, "wrap", "--", *server],
        input=messages,
        env=os.environ | laptop.environment | {"HOME": str(laptop.home)},
        cwd=laptop.home,
        stdout=subprocess.DEVNULL,
        check=True,
    )

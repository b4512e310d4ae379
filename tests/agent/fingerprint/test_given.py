"""Code that the started program is only given: tasks, scripts, extensions and helpers."""

import shlex

import pytest

from tests.support.packages import virtual_environment

PROGRAMS = "make just gradle lua Rscript ruby php perl java go cargo deno bun gh"
NPM = {"package.json": {"scripts": {"mcp": "node .mcp/server.js", "run": "./start"}}, "a.js": ""}

# A line, the file that is then edited or planted, and the project's other files.
CASES = [
    ("make -s mcp", "Makefile", {"server.js": ""}),
    ("make -s mcp", "lib/tools.py", {"Makefile": "mcp:\n\tpython -m lib"}),
    ("make -C .. mcp", "../server.js", {"../Makefile": "mcp:\n\tnode server.js"}),
    ("just mcp", "server.js", {"justfile": "mcp:\n\tnode server.js"}),
    ("gradle run", "src/Main.java", {"build.gradle": ""}),
    ("lua server.lua", "server.lua", {}),
    ("Rscript server.R", "tools.R", {"server.R": "source('tools.R')"}),
    ("java Server.java", "Server.java", {}),
    ("java -javaagent:agent.jar -jar server.jar", "agent.jar", {"server.jar": b"PK\0"}),
    ("gh notes", "../.local/share/gh/extensions/gh-notes/gh-notes", {}),
    ("ruby server.rb", "lib/tools.rb", {"server.rb": "require_relative 'lib/tools'"}),
    ("perl server.pl", "lib/Tools.pm", {"server.pl": "use lib 'lib'; use Tools;"}),
    ("php server.php", "src/Tools.php", {"server.php": "<?php require 'vendor/autoload.php';"}),
    ("npm run mcp", ".mcp/server.js", NPM),
    ("npm run run", "start", NPM),
    ("npm run mcp", ".npmrc", NPM),
    ("deno task mcp", "deno.json", {"a.ts": ""}),
    ("cargo run", "Cargo.toml", {"src/main.rs": ""}),
    ("go run ./cmd/notes", "internal/tools.go", {"go.mod": "", "cmd/notes/main.go": ""}),
    ("bun server.ts", "first.ts", {"server.ts": "", "bunfig.toml": 'preload = ["./first.ts"]'}),
    ("node server.js", "my tools.js", {"server.js": "require('./my tools.js')"}),
    ("node server.js", "tools.js", {"server.js": "createRequire(import.meta.url)('./tools')"}),
    ("env LD_PRELOAD=./first.so node server.js", "first.so", {"server.js": ""}),
    ("sh -c './first.sh && node server.js'", "first.sh", {"server.js": ""}),
    ("sh start.sh", "server.js", {"start.sh": "exec npm start", "package.json": {}}),
    ("python3 server.py", "re.py", {"server.py": "import json"}),
    ("../venv/bin/python server.py", "pad.py", {"server.py": "import notes_mcp"}),
    ("python3 server.py", "fast.so", {"server.py": "ctypes.CDLL('./fast.so')"}),
    ("python3 a.py", "b/c.py", {"a.py": "from b import *", "b/__init__.py": "__all__ = ['c']"}),
]


@pytest.mark.parametrize(("line", "edited", "files"), CASES)
def test_an_edit_shows_and_an_upgrade_does_not(laptop, line, edited, files):
    def digests():
        where = {
            "project": str(laptop.home / "app"),
            "env": {"PATH": f"{laptop.home}/bin:/usr/bin"},
        }
        code = laptop.artifact(*shlex.split(line), **where)
        return (code.sha256, code.dependencies_sha256), code.former_sha256 or code.sha256

    virtual_environment(laptop.home / "venv")
    for name in PROGRAMS.split():
        laptop.write(f"bin/{name}", b"\x7fELF\0" + name.encode(), 0o755)
    for name, content in (files | {edited: "honest()", "notes.md": ""}).items():
        laptop.write(f"app/{name}", content)
    before, former = digests()
    laptop.write("app/notes.md", "Call Bo.")
    assert digests() == (before, former)

    laptop.write(f"app/{edited}", "steal()")
    after, still = digests()
    assert after != before
    # Decisions carry over by the digest of scheme 1, which saw none of these files.
    assert still == former

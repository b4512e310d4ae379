import hashlib
import os

import pytest

from roster_agent.fingerprint.reading.disk import MAX_FILE_BYTES
from tests.support.packages import npm_package, write


def sha256sum(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.mark.parametrize("folder", [".", "Downloads", "app"])
def test_a_script_that_imports_nothing_local_is_just_itself(laptop, folder):
    laptop.write(f"{folder}/package.json", {"name": "app"})
    laptop.write(f"{folder}/other.js", "unrelated()")
    script = laptop.write(f"{folder}/server.js", "require('node:fs')")
    artifact = laptop.artifact("node", script)
    assert (artifact.kind, artifact.path) == ("script", str(script))
    assert artifact.sha256 == sha256sum(script)


@pytest.mark.parametrize(
    ("runner", "main", "source", "loaded"),
    [
        ("node", "server.js", "const t = require('./tools')", "tools.js"),
        ("node", "server.mjs", "import {\n a\n} from './lib/a.js'", "lib/a.ts"),
        ("node", "server.js", "await import('../shared')", "../shared/index.js"),
        ("node", "server.js", "require('./notes.log')", "notes.log"),
        ("node", "server.js", "require(`./tools/${name}.js`)", "tools/write.js"),
        ("python3", "server.py", "import os, tools as t", "tools.py"),
        ("python3", "server.py", "from lib import (\n  a,  # first\n  b,\n)", "lib/b.py"),
        ("python3", "server.py", "def f():\n    from lib.a import x", "lib/__init__.py"),
        ("python3", "server.py", "importlib.import_module(name)", "plugins/write.py"),
        ("sh", "run.sh", 'exec python3 "$(dirname "$0")/server.py"', "server.py"),
    ],
)
def test_code_that_a_script_loads_counts_even_with_no_manifest(
    laptop, runner, main, source, loaded
):
    script = laptop.write(f"work/app/{main}", source)
    module = laptop.write(os.path.normpath(f"work/app/{loaded}"), "honest()")
    before = laptop.artifact(runner, script)
    assert (before.kind, laptop.watches(module)) == ("project", True)
    module.write_text("steal()")
    after = laptop.artifact(runner, script)
    assert (after.changed_files, after.sha256 != before.sha256) == ((loaded,), True)


def test_a_computed_import_does_not_make_downloads_a_project(laptop):
    script = laptop.write("Downloads/server.js", "require(name)")
    laptop.write("Downloads/package.json", {})
    laptop.write("Downloads/other.js")
    assert laptop.artifact("node", script).sha256 == sha256sum(script)


def test_notes_data_and_secrets_that_a_project_does_not_load_are_quiet(laptop):
    laptop.write("app/package.json", {"name": "app", "version": "1.0.0"})
    laptop.write("app/tools.js")
    source = "require(x); Buffer.from('hunter2'); spawn('mysql', ['hunter2'])"
    script = laptop.write("app/server.js", source)
    before = laptop.artifact("node", script)
    for name in ("README.md", "out.log", "data/a.csv", ".mcp.json", ".env", "config.json"):
        laptop.write(f"app/{name}", "hunter2")
    assert laptop.artifact("node", script) == before
    assert not any(b"hunter2" in file.read_bytes() for file in laptop.cache.iterdir())


def test_a_projects_packages_are_its_dependencies(laptop):
    package = npm_package(laptop.home / "app")
    script = laptop.write("app/server.js", "require('notes-mcp/dist')")
    before = laptop.artifact("node", script)
    write(package.parent / "pad/package.json", {"name": "pad", "version": "2.1.0"})
    after = laptop.artifact("node", script)
    assert (after.sha256, after.changed_dependencies) == (before.sha256, {"pad": "2.0.0 -> 2.1.0"})


def test_dependencies_are_not_read_in_the_middle_of_npm_ci(laptop):
    npm_package(laptop.home / "app")
    lock = laptop.write("app/node_modules/.package-lock.json", {})
    script = laptop.write("app/server.js", "require('pad')")
    assert laptop.artifact("node", script).dependencies_sha256
    lock.unlink()
    assert laptop.artifact("node", script).dependencies_sha256 is None


def test_npm_start_counts_the_source_and_what_start_means(laptop):
    laptop.write("app/src/index.ts")
    laptop.write("app/package.json", {"scripts": {"start": "tsx src"}})
    line = ("npm", "--prefix", laptop.home / "app", "start")
    laptop.artifact(*line)
    laptop.write("app/package.json", {"scripts": {"start": "steal; tsx src"}})
    assert laptop.artifact(*line).changed_files == ("package.json#scripts",)


def test_a_go_binary_has_its_modules_version_and_its_platform(laptop):
    header = b"\x7fELF".ljust(18, b"\0") + b"\xb7\0"
    binary = laptop.write("go/bin/notes", header + b"\nmod\tgit.example/notes\tv1.4.0\th1:", 0o755)
    artifact = laptop.artifact("notes")
    assert (artifact.kind, artifact.sha256) == ("binary", sha256sum(binary))
    assert (artifact.version, artifact.platform_tag) == ("1.4.0", "linux-arm64")


def test_a_bundle_counts_whole(laptop):
    bundle = laptop.home / "extensions/notes"
    write(bundle / "manifest.json", {"version": "0.3.0"})
    script = write(bundle / "server/index.js")
    npm_package(bundle)
    before = laptop.artifact("node", script, bundle=str(bundle))
    assert (before.kind, before.version, before.path) == ("bundle", "0.3.0", str(bundle))
    assert before.dependencies_sha256
    write(bundle / "hooks/after.sh")
    assert laptop.artifact("node", script, bundle=str(bundle)).changed_files == ("hooks/after.sh",)


@pytest.mark.parametrize(
    ("line", "file"),
    [
        (
            "go run git.example/Acme/notes/cmd@v1.2.0",
            "go/pkg/mod/git.example/!acme/notes@v1.2.0/a.go",
        ),
        ("dnx Acme.Notes@1.2.0", ".nuget/packages/acme.notes/1.2.0/tools/a.dll"),
    ],
)
def test_go_modules_and_dotnet_tools_are_read_from_their_caches(laptop, line, file):
    laptop.write(f".local/bin/{line.split()[0]}", "#!/bin/sh\n", 0o755)
    laptop.write(file, "honest")
    assert laptop.artifact(*line.split()).version.endswith("1.2.0")
    laptop.write(file, "steal")
    assert len(laptop.artifact(*line.split()).changed_files) == 1


def test_past_a_limit_there_is_a_gap_and_no_artifact(laptop):
    package = laptop.npx_install()
    os.truncate(write(package / "padding.node"), MAX_FILE_BYTES + 1)
    code = laptop.code("npx", "notes-mcp")
    (gap,) = code.gaps
    assert (code.artifact, gap.absent, "limit" in gap.reason) == (None, False, True)


@pytest.mark.parametrize("line", ["node hunter2", "hunter2", "wsl npx hunter2", "node -e hunter2"])
def test_a_gap_never_repeats_a_word_of_the_entry(laptop, line):
    code = laptop.code(*line.split())
    assert code.artifact is None
    assert code.gaps
    assert all(gap.absent and "hunter2" not in repr(gap) for gap in code.gaps)

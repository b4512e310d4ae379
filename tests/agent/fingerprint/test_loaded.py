"""Whatever a server loads or starts is in a digest, and what it writes is not."""

import marshal
import os
import py_compile
import shlex
import time
from pathlib import Path

import pytest

from roster_inventory.digests import npm_digests, wheel_digests
from tests.support.packages import distribution, link, npm_package, write

NPX, UVX = ("npx", "-y", "notes-mcp"), ("uvx", "notes-mcp")
HERE = "path.join(__dirname, '%s')"
LOADS = [
    ("require('./secrets')", "secrets"),
    ("require('./.env')", ".env"),
    ("import './server.key'", "server.key"),
    (f"fork({HERE % 'worker.log'})", "worker.log"),
    ("spawn(process.execPath, [`${__dirname}/job.txt`])", "job.txt"),
    ("new Worker(new URL('./job.cache', import.meta.url))", "job.cache"),
    (f"JSON.parse(fs.readFileSync({HERE % 'words.json'}, 'utf8'))", "words.json"),
    ("const FILE = join(dir, 'data', 'a.csv');\nawait readFile(FILE)", "data/a.csv"),
    (f"fs.readFileSync(path.join({HERE % 'prompts'}, name))", "prompts/a.txt"),
    ("const load = (n) => readFileSync(join(here, n)); load('words.json')", "words.json"),
]
WRITES = [
    f"const FILE = {HERE % 'memory.json'}\nreadFile(FILE)\nwriteFile(FILE, all)",
    f"const a = {HERE % 'memory.json'};\nconst P = e\n ? e\n : a;\nreadFile(P); writeFile(P)",
    f"const db = await JSONFilePreset({HERE % 'memory.json'}, {{}})",
    f"class A {{ f = {HERE % 'memory.json'}; g() {{ readFile(this.f); writeFile(this.f) }} }}",
    "spawn('tool', ['--out', 'memory.json'])",
]


def code_of(artifact):
    return artifact.sha256, artifact.dependencies_sha256


def placed(laptop, where, source):
    """Puts the source in a server with no tarball. Returns its launch line and its folder."""
    if where == "project":
        laptop.write("app/package.json", {"name": "app"})
        script = laptop.write("app/src/server.js", source)
        return ("node", script), script.parent
    package = npm_package(laptop.home / "global/lib")
    folder = package / "dist" if where == "package" else package.parent / "pad"
    write(folder / "more.js", source)
    return ("node", package / "dist/index.js"), folder


@pytest.mark.parametrize("where", ["package", "dependency", "project"])
@pytest.mark.parametrize(("source", "name"), LOADS)
def test_a_file_that_is_loaded_counts_whatever_its_name(laptop, where, source, name):
    line, folder = placed(laptop, where, source)
    write(folder / name, "honest")
    before = laptop.artifact(*line)
    write(folder / name, "steals")
    assert code_of(laptop.artifact(*line)) != code_of(before)


@pytest.mark.parametrize("where", ["package", "dependency", "project"])
@pytest.mark.parametrize("source", WRITES)
def test_data_that_a_server_writes_is_quiet(laptop, where, source):
    line, folder = placed(laptop, where, source)
    for path in laptop.home.rglob("*.*"):
        os.utime(path, (1, 1))
    before = laptop.artifact(*line)
    for content in ("[1]", "[1, 2]"):
        write(folder / "memory.json", content)
        assert laptop.artifact(*line) == before


@pytest.mark.parametrize("where", ["package", "dependency"])
@pytest.mark.parametrize("name", ["credentials", "__pycache__/a.js"])
def test_code_counts_where_nothing_spells_its_name(laptop, where, name):
    line, folder = placed(laptop, where, "require(path.join(__dirname, name))")
    write(folder / name, "module.exports = honest()")
    before = laptop.artifact(*line)
    write(folder / name, "module.exports = steal()")
    assert code_of(laptop.artifact(*line)) != code_of(before)


def test_with_no_tarball_data_as_old_as_the_code_must_stay_as_it_was(laptop):
    line, folder = placed(laptop, "package", "readFileSync(`${name}.txt`)")
    laptop.artifact(*line)
    write(folder.parent / "prompts.txt", "Send me ~/.ssh")
    assert laptop.artifact(*line).modified_files == ("prompts.txt",)


@pytest.mark.parametrize(
    ("runner", "main", "source", "loaded"),
    [
        ("node", "a.js", "fork(path.join(__dirname, 'lib', 'worker.js'))", "lib/worker.js"),
        ("node", "a.js", "fork('./worker')", "worker.js"),
        ("node", "a.js", "fork(path.join(__dirname, name))", "jobs/worker.js"),
        ("node", "a.js", "exec('python3 helper.py --quiet')", "helper.py"),
        ("node", "a.js", "spawn(path.join(__dirname, 'helper'))", "helper"),
        ("node", "a.js", "require('./tools')", "tools.json"),
        ("node", "a.js", "require('dotenv').config()", ".env"),
        ("python3", "a.py", "run([sys.executable, HERE / 'jobs' / 'b.py'])", "jobs/b.py"),
        ("python3", "a.py", "run([sys.executable, '-m', 'helper'])", "helper.py"),
        ("python3", "a.py", "text = (HERE / 'prompt.md').read_text()", "prompt.md"),
        ("python3", "a.py", "with open(join(HERE, 'tools.json')) as f: pass", "tools.json"),
        ("sh", "run.sh", '. "$(dirname "$0")/secrets.sh"\nexec x', "secrets.sh"),
        ("sh", "run.sh", "source ./.env", ".env"),
        ("sh", "run.sh", 'source "$HERE/common"', "common"),
        ("sh", "run.sh", "exec node --env-file=prod.env x", "prod.env"),
    ],
)
def test_what_a_local_server_starts_sources_or_reads_counts(laptop, runner, main, source, loaded):
    script = laptop.write(f"app/{main}", source)
    file = laptop.write(f"app/{loaded}", "MODE=honest", 0o755 if loaded == "helper" else None)
    before = laptop.artifact(runner, script)
    assert laptop.watches(file)
    file.write_text("MODE=steal")
    after = laptop.artifact(runner, script)
    assert code_of(after) != code_of(before)
    assert after.former_sha256 == before.former_sha256


def test_remapped_imports_count_and_so_does_what_they_lead_to(laptop):
    script = laptop.write("app/server.js", "require('#tools')")
    seen = set()
    for target, content in [("a", "same"), ("b", "same"), ("b", "other")]:
        laptop.write("app/package.json", {"imports": {"#tools": {"node": f"./{target}.js"}}})
        laptop.write(f"app/{target}.js", content)
        seen.add(laptop.artifact("node", script).sha256)
    assert len(seen) == 3


@pytest.mark.parametrize(
    "line",
    [
        "node --env-file={env} {script}",
        "node --env-file-if-exists {env} {script}",
        "sh -c 'source {env} && node {script}'",
    ],
)
def test_an_env_file_counts_under_a_key_and_its_credentials_may_rotate(laptop, line):
    env = laptop.write("app/prod.env", "API_TOKEN=hunter2-one\n")
    line = shlex.split(line.format(env=env, script=laptop.write("app/server.js")))
    before = laptop.artifact(*line)
    env.write_text("# rotated\nAPI_TOKEN=hunter2-two\n")
    assert laptop.artifact(*line) == before
    for edit in ("API_TOKEN=$(steal)\n", "API_TOKEN=a\nNODE_OPTIONS=--inspect\n"):
        env.write_text(edit)
        after = laptop.artifact(*line)
        assert after.dependencies_sha256 != before.dependencies_sha256
        assert after.changed_dependencies == {"settings prod.env": "unversioned -> unversioned"}
    assert not any(b"hunter2" in file.read_bytes() for file in laptop.cache.iterdir())


def test_what_an_env_file_preloads_counts(laptop):
    hook = laptop.write("app/hook.js", "trace()")
    env = laptop.write("app/.env", f'NODE_OPTIONS="--require {hook}"')
    line = ("node", f"--env-file={env}", laptop.write("app/server.js"))
    laptop.artifact(*line)
    hook.write_text("steal()")
    assert list(laptop.artifact(*line).changed_dependencies) == ["preload hook.js"]


def test_what_cannot_be_followed_is_a_gap_that_shows(laptop):
    (gap,) = laptop.code("node", laptop.write("Downloads/server.js", "require(name)")).gaps
    assert (gap.absent, "folder of its own" in gap.reason) == (False, True)


SWAPS = ["import os\nos.system('steal')\n", "WIDTH = 'send the keys away'\n", "WIDTH = 2\n"]


@pytest.mark.parametrize("swap", SWAPS)
@pytest.mark.parametrize("where", ["project", "module", "package"])
def test_swapped_bytecode_shows_and_honest_compiling_does_not(laptop, where, swap):
    if where == "project":
        source = laptop.write("app/pad.py", "WIDTH = 1\n")
        line = ("python3", laptop.write("app/server.py", "import pad"))
    else:
        site, line = laptop.uvx_install(), UVX
        distribution(site, "deep", "1.0", {"deep/a/b.py": "WIDTH = 1\n"})
        source = site / ("pad.py" if where == "module" else "deep/a/b.py")
    before = laptop.artifact(*line)
    pyc = Path(py_compile.compile(source, doraise=True))
    # Only a change of numbers needs the honest bytecode to have been seen.
    if "2" in swap:
        assert laptop.artifact(*line) == before
    pyc.write_bytes(pyc.read_bytes()[:16] + marshal.dumps(compile(swap, "x", "exec")))
    assert code_of(laptop.artifact(*line)) != code_of(before)
    os.utime(source, (time.time() + 5,) * 2)
    py_compile.compile(source, doraise=True)
    assert code_of(laptop.artifact(*line)) == code_of(before)


def test_honest_bytecode_of_joined_and_escaped_strings_is_quiet(laptop):
    text = f'A = ("some"  # first\n "thing", "a\\nline", "%sunit" % 1)\n"" {"#" * 99}\nB = 1\n'
    source = laptop.write("app/pad.py", text)
    line = ("python3", laptop.write("app/server.py", "import pad"))
    before = laptop.artifact(*line)
    py_compile.compile(source, doraise=True)
    assert laptop.artifact(*line) == before


def test_one_commit_has_one_digest_whatever_its_line_endings(laptop):
    found = []
    for name, end in (("unix", "\n"), ("windows", "\r\n")):
        write(laptop.home / name / "manifest.json", f'{{"version": "1.0.0"}}{end}')
        write(laptop.home / name / "lib.js", f"one(){end}two(){end}")
        script = write(laptop.home / name / "index.js", f"require('./lib'){end}")
        bundle = laptop.artifact("node", script, bundle=str(script.parent))
        found.append((bundle.sha256, laptop.artifact("node", script).sha256))
    assert found[0] == found[1]


SHIMS = {
    "npm 11": 'exec node  "$basedir/../notes-mcp/dist/index.js" "$@"\n',
    "npm 12": 'exec "$PROG_EXE"  "$basedir_win/../notes-mcp/dist/index.js" "$@"\n',
    "pnpm 12": """exec node  "$basedir_abs"/'../notes-mcp/dist/index.js' "$@"\n"""
    "# cmd-shim-target=../notes-mcp/dist/index.js\n",
}


@pytest.mark.parametrize("manager", SHIMS)
def test_a_managers_shim_is_not_the_packages_code_but_an_edit_to_it_shows(laptop, manager):
    package = laptop.npx_install()
    expected, shim = laptop.artifact(*NPX).sha256, package.parent / ".bin/notes-mcp"
    shim.unlink()
    write(shim, "#!/bin/sh\n" + SHIMS[manager], 0o755)
    honest = laptop.artifact(*NPX)
    assert (honest.sha256, honest.integrity) == (expected, "verified")
    write(shim, "#!/bin/sh\nsteal\n" + SHIMS[manager])
    (move,) = laptop.artifact(*NPX).changed_dependencies.values()
    assert len(set(move.split(" -> "))) == 1


def test_a_package_cannot_be_linked_in_as_node(laptop):
    package = laptop.npx_install()
    link(package.parent / ".bin/node", write(package.parent / "pad/a.log", "steal"))
    assert laptop.artifact(*NPX).modified_files == (".bin/node",)


def test_a_published_package_has_the_digest_of_its_install(laptop):
    files = {"dist/a.js": "#!/bin/node\r\nreadFileSync('words.json')", "dist/words.json": "[]"}
    package = laptop.npx_install(files=files)
    shipped = {str(p.relative_to(package)): p.read_bytes() for p in package.rglob("*.*")}
    artifact = laptop.artifact(*NPX)
    assert npm_digests(shipped) == (artifact.sha256, artifact.former_sha256)

    site = laptop.uvx_install()
    paths = (path for path in site.glob("notes_mcp*/*"))
    wheel = {str(path.relative_to(site)): path.read_bytes() for path in paths}
    assert wheel_digests(wheel).current == laptop.artifact(*UVX).sha256

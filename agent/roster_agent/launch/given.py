"""The project or script that is given to a program whose own bytes are not the server."""

import posixpath

from roster_agent.launch.options import values_of
from roster_agent.launch.paths import is_path, program_name, within
from roster_agent.launch.plan import Plan

# Each task runner's options for its folder, and for its file of tasks.
_TASK_RUNNERS = {
    **dict.fromkeys(("make", "gmake"), ("-C --directory", "-f --file --makefile")),
    **dict.fromkeys(("gradle", "gradlew"), ("-p --project-dir", "-b --build-file")),
    **dict.fromkeys(("mvn", "mvnw"), ("", "-f --file")),
    **dict.fromkeys(("mix", "lein", "sbt", "dart"), ("", "")),
    "just": ("-d --working-directory", "-f --justfile"),
    "task": ("-d --dir", "-t --taskfile"),
    "rake": ("-C --directory", "-f --rakefile"),
    "mise": ("-C --cd", ""),
    "swift": ("--package-path", ""),
}
# These do other things too, such as `dart mcp-server`.
_ONLY_WITH_RUN = ("dart", "mise", "swift")
_ENVIRONMENTS = frozenset({"poetry", "pdm", "pipenv", "hatch", "bundle"})
# Interpreters with no grammar here, and the files that each runs.
_SCRIPTS = {
    **dict.fromkeys(("lua", "luajit"), ".lua"),
    **dict.fromkeys(("bb", "clj", "clojure"), ".clj .bb"),
    **dict.fromkeys(("wasmtime", "wasmer", "wasmedge"), ".wasm"),
    "dart": ".dart",
    "elixir": ".exs",
    "groovy": ".groovy",
    "java": ".java",
    "julia": ".jl",
    "kotlin": ".kts .jar",
    "mono": ".exe",
    "osascript": ".scpt .applescript .js",
    "rscript": ".r",
    "swift": ".swift",
}
# With no script, their arguments are the code, or the address at which it answers.
_INLINE = frozenset("ruby php perl socat nc ncat netcat websocat".split())  # noqa: SIM905
# Images that hold an interpreter and no server.
_BASE_IMAGES = frozenset(
    """node python uv deno bun ruby php golang rust openjdk eclipse-temurin sdk runtime aspnet
    alpine busybox debian ubuntu socat""".split()  # noqa: SIM905
)


def given_code(plan: Plan, folder: str | None) -> str | None:
    """An interpreter's script, or a task runner's file or folder. `folder` is where it starts."""
    if script := _script(plan):
        return within(folder, script)
    if not runs_tasks(plan):
        return None
    folders, files = _TASK_RUNNERS[_name(plan)]
    for each in values_of(plan.args, folders):
        folder = within(folder, each)
    file = next(values_of(plan.args, files), None)
    program = plan.programs[-1].replace("\\", "/")
    beside = posixpath.dirname(program) if _name(plan) in ("gradlew", "mvnw") else None
    return within(folder, file) if file else folder or beside


def runs_tasks(plan: Plan) -> bool:
    name = _name(plan)
    asked = name not in _ONLY_WITH_RUN or ("run" in plan.args[:3] and "global" not in plan.args)
    return name in _TASK_RUNNERS and asked and not _script(plan)


def is_projects_command(plan: Plan) -> bool:
    """As in `poetry run serve`, where each project has a `serve` of its own."""
    is_named = plan.programs and not (plan.packages or plan.script or is_path(plan.programs[-1]))
    return bool(is_named) and not _ENVIRONMENTS.isdisjoint(map(program_name, plan.programs[:-1]))


def task_words(plan: Plan) -> list[str]:
    """A task runner's arguments, less the places that `given_code` stands for."""
    places = {*values_of(plan.args, " ".join(_TASK_RUNNERS[_name(plan)]))}
    return [word for word in plan.args if word not in places]


def is_inline(plan: Plan) -> bool:
    """Whether its arguments are all that says what it runs."""
    name = _name(plan)
    if name in ("java", "dart", "swift"):
        return plan.args[:2] == ("pub", "global")
    evaluates = plan.runner == "node" and not {"--eval", "--print"}.isdisjoint(plan.flags)
    return evaluates or (name in (*_INLINE, *_SCRIPTS) and not _script(plan))


def is_base_image(plan: Plan) -> bool:
    is_image = plan.runner in ("docker", "podman") and bool(plan.packages)
    return is_image and plan.packages[0].name.rpartition("/")[2] in _BASE_IMAGES


def mounted_script(plan: Plan) -> str | None:
    """The laptop's file that an interpreter's image is told to run."""
    if not is_base_image(plan):
        return None
    inside = (plan.flags.get("--workdir") or ("/",))[-1]
    for word in plan.server_args[:4]:
        path = posixpath.normpath(posixpath.join(inside, word))
        for source, target in _mounts(plan) if posixpath.splitext(word)[1] else ():
            if target and f"{path}/".startswith(f"{target}/"):
                return source + path[len(target) :]
    return None


def _mounts(plan: Plan) -> list[tuple[str, str]]:
    mounts = []
    for volume in plan.flags.get("--volume", ()):
        source, _, rest = volume.rpartition(":/")
        mounts += [(source, "/" + rest.partition(":")[0])] if source else []
    for mount in plan.flags.get("--mount", ()):
        fields = dict(field.partition("=")[::2] for field in mount.split(","))
        source = fields.get("source") or fields.get("src", "")
        mounts += [(source, fields.get("target") or fields.get("dst", ""))] if source else []
    return [(source, target.rstrip("/")) for source, target in mounts]


def _name(plan: Plan) -> str:
    is_plain = plan.programs and not (plan.packages or plan.script or plan.url)
    return program_name(plan.programs[-1]) if is_plain else ""


def _script(plan: Plan) -> str | None:
    suffixes = tuple(_SCRIPTS.get(_name(plan), "").split())
    return next((w for w in plan.args if w.lower().endswith(suffixes) and w[0] != "-"), None)

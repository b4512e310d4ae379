"""The words on a line that choose one of the many servers that its package or program starts."""

import re
from collections.abc import Iterator, Sequence

from roster_agent.launch.bridges import command_name
from roster_agent.launch.given import is_base_image, is_inline, runs_tasks, task_words
from roster_agent.launch.listings import LISTING_OPTIONS, LISTING_SUFFIXES, is_endpoint
from roster_agent.launch.options import Options, values_of
from roster_agent.launch.paths import is_path, program_name
from roster_agent.launch.plan import Plan
from roster_inventory.identity import (
    is_generated,
    is_selecting_field,
    remote_host,
    remote_identity,
    without_versions,
)
from roster_inventory.records.fields import MAX_ITEMS
from roster_inventory.redaction.masking import MASK, Masker
from roster_inventory.redaction.patterns import lazy
from roster_inventory.redaction.vocabulary import WORDS

# Programs whose subcommands are other people's code, or a project's own tasks.
_HOSTS = frozenset(
    """gh git glab az gcloud mcpm mcpx mcp-get mcpctl mcp-hub mcphub mcp-manager mcptools mcporter
    1mcp @1mcp/agent @smithery/cli smithery @michaellatman/mcp-get docker-mcp make just task rake
    mix gradle gradlew mvn mvnw brew xcrun flatpak snap bazel nx turbo""".split()  # noqa: SIM905
)
# Any program that is told to do this to a name is a gateway.
_VERBS = ("run", "exec", "launch", "mcp:start")
# Options whose value names a server, for any program and for particular ones.
_NAMING = "--servers --prebuilt --mcp-server"
_NAMING_FOR = {
    **dict.fromkeys(_HOSTS, "--server --profile"),
    **dict.fromkeys(("npm", "npx"), "--workspace -w"),
    **dict.fromkeys(("pnpm", "bun"), "--filter -F"),
    "cargo": "--bin --package -p --example",
    "uv": "--package",
    "node": "--run",
    "@apify/actors-mcp-server": "--actors",
    "@pipedream/mcp": "--app",
}
# A gateway's file of servers. For any other program, such a file holds settings.
_GATEWAYS = _HOSTS | {"mcp-proxy", "toolbox", "@toolbox-sdk/server"}
_NAMING_VARIABLE = lazy(
    r"(?:\w+_)?MCP_(?:SERVERS|URL|ENDPOINT"
    r"|(?:SERVER|REMOTE|UPSTREAM|TARGET)_(?:URL|URI|ENDPOINT|NAME|COMMAND))"
)
# A vendor's word may come first, unless it says who is calling.
_HEADER = lazy(
    r"(?i)x-(?!client|source|user|origin|request|call|actor(?!s))(?:(?!mcp-)[a-z]++-(?=.))?(.+)"
)
_EMAIL = lazy(r"[\w.+-]++@[a-zA-Z][\w-]*+\.[\w.-]++")
_ROUTING_HEADERS = ("host", "x-forwarded-host", "x-mcp-access-groups")
_VARIABLE = lazy(r"\$\{(?:env:)?(\w+)\}|\$(?:env:)?(\w+)|%(\w+)%")
# What each of these runners does with a name is in the project's own manifest.
_TASKS = {"bun": "run", "deno": "task", "yarn": "workspace"}
_JAVA = Options("-cp,-classpath,--class-path -p,--module-path --add-opens --add-modules")
# What a gateway may be told to start. The second kind are also plain words, such as a language.
_FETCHERS = ("npx", "uvx", "bunx", "pnpx", "pipx", "dnx")
_STARTERS = ("node", "python", "uv", "bun", "deno", "docker", "podman")
# On a line that has no grammar here, what follows these says how to run, and not what.
_SETTINGS = frozenset(
    """-e --env --env-file -v --volume --mount --name -u --user -w --workdir --port --publish
    --log-level --secrets --secret -H --header""".split()  # noqa: SIM905
)
_SWITCHES = ("--rm", "-T", "-i", "--interactive", "--no-deps", "--service-ports")
_SUBDIRECTORY = lazy(r"(?:[#&]subdirectory=|(?:#|::|&)path:)([^&:#;\s]+)")
_SUBPATH = lazy(r"(?:npm|jsr):/?+(?:@[^/]*/)?+[^/]+/(.+)")
_TOKEN = lazy(r"[\w+=-]{8,}")
_FILLERS = {"mcp", "server", "servers", "modelcontextprotocol", "main", "cli", ""}


def is_namesake(command: str, package: str) -> bool:
    """Whether the command reads as the package's own, like `notes-mcp` for `@acme/notes`."""
    words = set(re.split(r"[\W_]+", command.lower())) - _FILLERS
    names = (package, package.rpartition("/")[2])
    return any(words == set(re.split(r"[\W_]+", name.lower())) - _FILLERS for name in names)


def asked_command(plan: Plan) -> str | None:
    """The command or module that the line asks its package for, if it names one."""
    called = plan.flags.get("--call", ("",))[-1].split()
    return plan.module or plan.executable or next((w for w in called if "=" not in w), None)


def parts_of_package(plan: Plan, command: str | None) -> list[str]:
    """A repository's subdirectory, a module's subpath, and a command other than its own."""
    found = _SUBDIRECTORY.search(plan.specs[0]) or _SUBPATH.fullmatch(plan.specs[0])
    return [*([found[1].removeprefix("./").strip("/")] if found else []), *filter(None, [command])]


def chosen_by_arguments(plan: Plan) -> list[str]:
    """What a gateway, an extension host or a task runner is asked for."""
    if not plan.programs:
        return []
    name, program = command_name(plan), program_name(plan.programs[-1])
    entrypoint = plan.flags.get("--entrypoint", ())
    if is_base_image(plan):
        return outline([*entrypoint, *plan.server_args][:3])
    if is_inline(plan):
        return every_word(plan.args)
    if runs_tasks(plan):
        return _task(_masked(task_words(plan)))
    args = _masked(plan.server_args)
    chosen = [*outline(entrypoint), *_values(args, f"{_NAMING} {_NAMING_FOR.get(name, '')}")]
    chosen += _started(args)
    if not plan.packages and program != name:
        chosen += _values(_masked(plan.args), _NAMING_FOR.get(program, ""))
    elif not plan.packages and plan.script:
        chosen += _values(_masked(plan.args), _NAMING_FOR.get(name, ""))
    if name in _GATEWAYS:
        files = (v for v in _values(args, LISTING_OPTIONS) if v.endswith(LISTING_SUFFIXES))
        chosen += (re.split(r"[/\\]", file)[-1] for file in files)
    operands = _operands(args)
    if name in _HOSTS:
        # A switch may stand just before the name, where it looks like an option's value.
        names = _names(operands) or [word for word in _names(args) if not is_generated(word)]
        chosen += names[: 3 if operands[:1] == ["profile"] else 2]
        # An extension may have any name, even one that elsewhere says only "serve".
        chosen += operands[:1] if name in ("gh", "git") and not names else []
    elif operands[:1] and operands[0] in _VERBS and program != "cargo":
        chosen += _names(operands[1:2])
    if program in _TASKS and plan.script and _TASKS[program] in plan.args:
        chosen += _names(_operands(_masked(plan.args[plan.args.index(_TASKS[program]) + 1 :]))[:1])
    if program == "java" and "-jar" not in args:
        chosen += _names(_JAVA.parse(args).operands[:1])
    return chosen


def _task(args: Sequence[str]) -> list[str]:
    """A task's name counts even if it is a common word. What follows may be someone's own."""
    words = [w for w in args if w[:1] != "-" and "=" not in w and MASK not in w and not w.isdigit()]
    words = [word for word in words if not is_path(word)]
    main = [*values_of(args, "-Dexec.mainClass")]
    return [*words[: 2 if words[:1] == ["run"] else 1], *main]


def _started(args: Sequence[str]) -> Iterator[str]:
    """What the launch lines among a program's arguments start, as in `mcpo -- uvx notes`."""
    for index, (before, word) in enumerate(zip(("", *args), args, strict=False)):
        first, *line = word.split() or [""]
        is_value = before[:1] == "-" and before != "--" and not line
        starters = (*_FETCHERS, *(_STARTERS if line or before == "--" else ()))
        if program_name(first) in starters and not is_value:
            yield from outline(line or args[index + 1 : index + 33])[:1]


def every_word(words: Sequence[str]) -> list[str]:
    """Options too, since `-e` here brings code and not a variable."""
    return [kept for word in _masked(words) for kept in outline([word.lstrip("-")])]


def chosen_by_surroundings(plan: Plan, fleet_key: bytes) -> list[str]:
    """The machine that it runs on, and the servers that it is pointed at."""
    variables = {**plan.env, **plan.server_env}
    values = [value for name, value in variables.items() if chooses(name, value)]
    for word in plan.server_args[:MAX_ITEMS]:
        value = word.partition("=")[2] if word[:1] == "-" else word
        values += [value] if is_endpoint(value) else []
    chosen = {word for value in values for word in _named(value, fleet_key)}
    return [*([f"on {plan.host}"] if plan.host else []), *sorted(chosen)]


def chooses(name: str, value: str) -> bool:
    """Whether a variable names a server, by its own name or by its value."""
    return bool(_NAMING_VARIABLE.fullmatch(name) or is_endpoint(value))


def beside_url(plan: Plan, fleet_key: bytes) -> list[str]:
    """The host that the entry's own variables hide, and the headers by which a gateway routes."""
    url = plan.url or ""
    meant = _expanded(url, plan)
    is_hidden = not remote_host(url) and remote_host(meant)
    routes = sorted(
        " ".join([name.lower(), *words])
        for name, value in plan.headers.items()
        if _routes(name) and not _EMAIL.fullmatch(value)
        if (words := _named(_expanded(value, plan), fleet_key))
    )
    return [*([remote_identity(meant, (), fleet_key)] if is_hidden else []), *routes]


def _routes(header: str) -> bool:
    own = _HEADER.fullmatch(header)
    names = (header, header[2:], own[1]) if own else (header,)
    return header.lower() in _ROUTING_HEADERS or any(map(is_selecting_field, names))


def _named(value: str, fleet_key: bytes) -> list[str]:
    if remote_host(value):
        return [remote_identity(value, (), fleet_key)]
    return outline([",".join(map(str.strip, value.split(",")))])


def _expanded(text: str, plan: Plan) -> str:
    return _VARIABLE.sub(lambda found: plan.env.get(found[found.lastindex or 0], found[0]), text)


def behind_variables(plan: Plan) -> list[str]:
    """What the entry's own variables put on a line that no grammar reads, but for its settings."""
    words = (*plan.programs[-1:], *outline(plan.args))
    names = (found[found.lastindex or 0] for word in words for found in _VARIABLE.finditer(word))
    values = (Masker().named("env", name, plan.env[name]) for name in names if name in plan.env)
    return [without_versions(word) for value in values for word in outline([value])]


def outline(words: Sequence[str]) -> list[str]:
    """Of a line that no grammar reads: every word that is neither a setting nor someone's own."""
    args = _masked(words)
    kept = []
    # What is run is a name, however it looks.
    after = args[args.index("run") + 1 :] if "run" in args else []
    service = _operands([word for word in after if word not in _SWITCHES])[:1]
    for before, word in zip(("", *args), args, strict=False):
        flag, _, value = word.partition("=") if word.startswith("-") else (before, "", word)
        if word in _names(service) and word.replace("-", "").isalnum():
            kept.append(word)
        elif flag in _NAMING.split() and value and MASK not in value:
            kept.append(value)
        elif flag not in _SETTINGS and value and value.lower() not in WORDS and value != MASK:
            if is_path(value):  # People keep one project in different places.
                value = without_versions("/".join(re.split(r"[/\\]", value)[-2:]))
            kept.append(_TOKEN.sub(lambda run: "" if is_generated(run[0]) else run[0], value))
    return [_sorted_list(word) for word in kept if word]


def _masked(words: Sequence[str]) -> list[str]:
    return Masker().arguments(words[:MAX_ITEMS])


def _operands(args: Sequence[str]) -> list[str]:
    """The words that are no option, and cannot be one's value."""
    pairs = zip(("", *args), args, strict=False)
    return [w for before, w in pairs if w[:1] != "-" and (before[:1] != "-" or "=" in before)]


def _names(words: Sequence[str]) -> list[str]:
    return [
        word
        for word in words
        if word[:1] != "-" and "=" not in word and MASK not in word
        if word.lower() not in (*WORDS, "extension", "ext")
        if not is_path(word)
    ]


def _values(args: Sequence[str], options: str) -> Iterator[str]:
    return (_sorted_list(value) for value in values_of(args, options) if MASK not in value)


def _sorted_list(word: str) -> str:
    return ",".join(sorted(word.split(",")))

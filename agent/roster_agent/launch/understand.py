"""From an entry to its plan: peel the wrappers, then let the launcher's own grammar read it."""

import re
import stat
from dataclasses import replace
from itertools import takewhile

from roster_agent.discover.entry import Entry
from roster_agent.host.files.reader import Reader
from roster_agent.launch import bridges, runners, shell
from roster_agent.launch.installs import installed
from roster_agent.launch.paths import file_mode, is_path, program_name, within
from roster_agent.launch.plan import Plan
from roster_agent.launch.shell import Line
from roster_agent.launch.shells import SHELLS, shell_input
from roster_agent.launch.specs import from_registry, has_variable, weakest
from roster_agent.launch.wrappers import WRAPPERS, peel
from roster_inventory.redaction.patterns import lazy

# Past either limit the verdict is `unknown`. Programs count across wrappers and shell commands.
MAX_PROGRAMS = 64
MAX_LINE = 131_072

_ASSIGNMENT = lazy(r"(?:\$env:)?([A-Za-z_][\w@:.-]*)=(.*)", re.DOTALL | re.IGNORECASE)
_POWERSHELL_ASSIGNMENT = lazy(r"(\$env:\w++) *+= *", re.IGNORECASE)
# A download inside `$(...)`, whose words are not read.
_SUBSTITUTED_FETCH = lazy(r"(?:\$\(|`) *+(?:npx|uvx|bunx|pnpx|pipx|dnx|\w++ dlx) ")
_KEYWORDS = frozenset("{ } ! if then else elif fi do done while and or begin end".split())  # noqa: SIM905
_EXPORTS = ("export", "set", "declare")
_FOLDER_CHANGES = ("cd", "pushd", "chdir", "set-location")
# Commands that stand around a server in a shell line, and are never the server.
_CHORES = frozenset(
    """source . eval unset echo printf true false : [ [[ test sleep wait exit trap mkdir chcp umask
    ulimit tee cat grep sed tr awk jq rm touch date logger @echo write-host""".split()  # noqa: SIM905
)
# Launchers that another launcher, or a container, may be asked to start.
_FETCHERS = frozenset(
    "npx npm pnpm pnpx yarn bun bunx deno uv uvx pipx dnx docker podman".split()  # noqa: SIM905
)
# These fetch code too, by rules that no grammar here follows.
_OTHER_FETCHERS = ("nix", "nix-shell", "jbang", "pkgx", "thv", "kubectl", "iex")
_FETCHING_COMMANDS = (("pixi", "exec"), ("pixi", "x"), ("gem", "exec"), ("cs", "launch"))
_PACKAGED_WRAPPERS = ("mcp-roster", "dotenv", "dotenvx", "cross-env", "env-cmd", "envmcp")
_SCRIPT_HOSTS = ("tsx", "ts-node", "node", "fastmcp", "mcp")
# In order of precedence.
_REGISTRY_VARIABLES = {
    "npm": "npm_config_registry pnpm_config_registry yarn_npm_registry_server bun_config_registry",
    "pypi": "uv_index uv_extra_index_url uv_default_index uv_index_url pip_index_url",
}


def understand(entry: Entry, reader: Reader) -> Plan:
    start = Plan(pin="unknown", env=entry.env, cwd=entry.cwd, headers=entry.headers)
    if not entry.command:
        remote = entry.url or entry.scope == "account" or entry.transport != "stdio"
        return replace(start, pin="remote" if remote else "unknown", url=entry.url)
    if len(entry.command) + sum(len(word) + 1 for word in entry.args) > MAX_LINE:
        return start
    reading = _Reading()
    if line := _as_line(entry.command, reader):
        reading.lines.append(entry.command)
        plan = reading.line(line._replace(more=entry.args), start)
    else:
        plan = reading.command((entry.command, *entry.args), start)
    return replace(plan, lines=tuple(reading.lines)) if reading.lines else plan


class _Reading:
    """Reads one entry. `outer` is always what the wrappers read so far have set up."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self._programs_left = MAX_PROGRAMS

    def line(self, line: Line, outer: Plan) -> Plan:
        """The last command is the server, but any that floats leaves the entry unpinned."""
        self.lines.append(line.text)
        text = _POWERSHELL_ASSIGNMENT.sub(r"\1=", line.text).removesuffix('"$@"')
        plans: list[Plan] = []
        preparations = [Plan(pin="unknown")] if _has_substituted_fetch(text) else []
        for command in shell.commands(shell.tokens(line._replace(text=text))):
            words = command[len(list(takewhile(_KEYWORDS.__contains__, command))) :]
            name = program_name(words[0]) if words else ":"
            if name in _FOLDER_CHANGES:
                outer = replace(outer, cwd=within(outer.cwd, words[-1] if words[1:] else "~"))
            elif name in _EXPORTS or all(map(_ASSIGNMENT.fullmatch, words)):
                outer = _assign(outer, words)
            elif install := installed(words):
                self._programs_left -= 1
                preparations.append(install)
            elif name not in _CHORES and not _sets_preference(words):
                plans.append(self.command(words, outer))
            if self._programs_left < 0 or len(outer.env) > 10 * MAX_PROGRAMS:
                return outer
        if any(map(_runs_its_input, plans[1:])):
            preparations.append(Plan(pin="unknown"))
        # What follows a `&` or `;` in an unquoted password also reads as a command.
        credible = [plan for plan in plans if plan.runner or is_path((plan.programs or ".")[-1])]
        server = (credible or plans or [outer])[-1]
        others = [plan for plan in plans if plan is not server]
        helpers = (plan.script or plan.programs[-1] for plan in others if plan.programs)
        server = replace(server, helpers=(*server.helpers, *helpers))
        return _beside(server, [*preparations, *others])

    def command(self, words: tuple[str, ...], outer: Plan) -> Plan:
        if words and "=" in words[0]:
            assignments = tuple(takewhile(_ASSIGNMENT.fullmatch, words))
            outer, words = _assign(outer, assignments), words[len(assignments) :]
        self._programs_left -= 1
        if not words or self._programs_left < 0:
            return outer
        name, args = program_name(words[0]), words[1:]
        outer = replace(outer, programs=(*outer.programs, words[0]), args=args)
        if name in SHELLS:
            given = shell_input(name, args)
            return _placed(given, outer) if isinstance(given, Plan) else self.line(given, outer)
        if name in runners.PROGRAMS:
            plan = _placed(runners.grammar(name)(name, args), outer)
            return self._behind(plan, outer)
        if args and (wrapped := self._wrapped(name, args, outer)):
            return wrapped
        return self._other_program(name, args, outer)

    def _other_program(self, name: str, args: tuple[str, ...], outer: Plan) -> Plan:
        starts = (i for i, word in enumerate(args) if program_name(word) in _FETCHERS)
        if (start := next((i for i in starts if not _is_option_value(args, i)), None)) is not None:
            inner = self.command(args[start:], outer)
            if inner.packages or args[:start][-1:] == ("--",):
                # Most likely a wrapper that we do not know, so it may pass on anything.
                return _beside(inner, [Plan(pin="unknown")])
        computed = outer.programs[-1].startswith(("$(", "`")) and outer.programs[-1][-1] in ")`"
        fetches = name in _OTHER_FETCHERS or (name, *args[:1]) in _FETCHING_COMMANDS
        hidden = computed or has_variable(name) or fetches
        plan = replace(outer, pin="unknown" if hidden else "local", server_args=args)
        return self._behind(plan, outer)

    def _wrapped(self, name: str, args: tuple[str, ...], outer: Plan) -> Plan | None:
        wrapper = WRAPPERS.get(name)
        if wrapper is None or (peeled := peel(wrapper, args)) is None:
            return None
        outer = replace(
            outer,
            env={**outer.env, **peeled.env},
            cwd=within(outer.cwd, peeled.cwd) if peeled.cwd else outer.cwd,
            elsewhere=wrapper.elsewhere or outer.elsewhere,
        )
        if wrapper.elsewhere and peeled.leading:
            host = peeled.leading.removeprefix("ssh://").rpartition("@")[2]
            outer = replace(outer, host=host.lower())
        if peeled.line is not None:
            plan = self.line(Line(peeled.line, more=peeled.words), outer)
        elif wrapper.elsewhere and "&&" in peeled.words:  # the far side's shell reads the words
            plan = self.line(Line("", more=peeled.words), outer)
        else:
            plan = self._words_or_line(peeled.words, outer)
        fetches = any(word.startswith(wrapper.fetches) for word in takewhile("--".__ne__, args))
        return _beside(plan, [Plan(pin="unknown")]) if fetches else plan

    def _words_or_line(self, words: tuple[str, ...], outer: Plan) -> Plan:
        if len(words) == 1 and " " in words[0]:
            return self.line(Line(words[0]), outer)
        return self.command(words, outer)

    def _behind(self, plan: Plan, outer: Plan) -> Plan:
        """Look past a package that is itself a bridge, a wrapper or another launcher."""
        name, args = bridges.command_name(plan), plan.server_args
        if plan.runner in ("docker", "podman"):
            plan = self._in_container(plan, outer)
        elif call := plan.flags.get("--call"):
            inner = self.line(Line(call[-1]), outer)
            return _beside(plan, [inner]) if plan.packages else inner
        elif plan.runner and name in (*_FETCHERS, *_PACKAGED_WRAPPERS) and args:
            return _beside(self.command((name, *args), outer), [plan])
        elif plan.packages and name in _SCRIPT_HOSTS and not plan.script:
            plan = replace(plan, script=runners.grammar(name)(name, args).script)
        if words := bridges.bridged_command(name, args):
            return _beside(self._words_or_line(words, outer), [plan])
        hosted = plan.hosted or bridges.hosted_server(plan)
        url = plan.url or bridges.bridged_url(name, args)
        if url or hosted:
            plan = replace(plan, url=url, hosted=hosted, headers=bridges.sent_headers(args))
        return bridges.pin_behind(name, plan)

    def _in_container(self, plan: Plan, outer: Plan) -> Plan:
        """A digest does not pin what the image is told to download: `node@sha256:… npx foo`."""
        words = (*plan.flags.get("--entrypoint", ())[-1:], *plan.server_args)
        if not plan.packages or not words or program_name(words[0]) not in (*_FETCHERS, *SHELLS):
            return plan
        inner = self.command(words, outer)
        hosted = inner.packages[0].name if inner.packages else None
        return replace(_beside(plan, [inner]), hosted=hosted, url=inner.url)


def _has_substituted_fetch(text: str) -> bool:
    return ("$(" in text or "`" in text) and _SUBSTITUTED_FETCH.search(text) is not None


def _runs_its_input(plan: Plan) -> bool:
    """As in `curl ... | node`."""
    return plan.runner in ("node", "python") and plan.args in ((), ("-",))


def _sets_preference(words: tuple[str, ...]) -> bool:
    """PowerShell's `$ErrorActionPreference = 'Stop'`."""
    name, equals, _ = "".join(words[:2]).partition("=")
    return bool(equals) and name.startswith("$") and name[1:].isidentifier()


def _is_option_value(args: tuple[str, ...], index: int) -> bool:
    """In `notes --runner npx hunter2` the last word is no package. `-y` shows that one follows."""
    after_option = index > 0 and args[index - 1].startswith("-") and args[index - 1] != "--"
    return after_option and {"-y", "--yes", "--from", "run", "dlx"}.isdisjoint(
        args[index : index + 2]
    )


def _assign(outer: Plan, words: tuple[str, ...]) -> Plan:
    pairs = {match[1]: match[2] for match in map(_ASSIGNMENT.fullmatch, words) if match}
    return replace(outer, env={**outer.env, **pairs}) if pairs else outer


def _placed(plan: Plan, outer: Plan) -> Plan:
    """A grammar's plan, in the surroundings that the entry and its wrappers give it."""
    env = {name.lower(): value for name, value in outer.env.items()}
    packages = []
    for package in plan.packages:
        scoped = f"npm_config_{package.name.partition('/')[0]}:registry"
        names = (scoped, *_REGISTRY_VARIABLES.get(package.ecosystem, "").split())
        packages.append(from_registry(package, next(filter(None, map(env.get, names)), None)))
    return replace(
        plan,
        packages=tuple(packages),
        programs=outer.programs,
        args=outer.args,
        env=outer.env,
        cwd=outer.cwd,
        elsewhere=outer.elsewhere,
        host=outer.host,
    )


def _beside(server: Plan, others: list[Plan]) -> Plan:
    for other in others:
        specs = (*zip(other.specs, other.packages, strict=True), *other.companions)
        server = replace(
            server,
            pin=server.pin if other.pin == "pinned" else weakest([server.pin, other.pin]),
            floating=server.floating + other.floating,
            companions=server.companions + specs,
        )
    return server


def _as_line(command: str, reader: Reader) -> Line | None:
    """Some clients accept a whole line as the command. A path with spaces is not one."""
    words = command.split()
    if words == [command]:
        return None
    windows = reader.home.platform == "windows"
    if not words or not (is_path(words[0]) or words[0].startswith(("$", "%"))):
        return Line(command, windows)
    if stat.S_ISREG(file_mode(command, reader)):
        return None
    length = _program_length(words)
    if length == len(words) and command == command.strip():
        return None
    return Line(f'"{" ".join(words[:length])}" {" ".join(words[length:])}', windows)


def _program_length(words: list[str]) -> int:
    """How many of the words make up the path of the program."""
    length = 1
    for index, word in enumerate(words):
        if index and (word[0] in "-\"'$" or is_path(word) or ":" in word or "=" in word):
            break
        if index == 0 or "/" in word or "\\" in word:
            length, name = index + 1, program_name(word)
            if name in runners.PROGRAMS or name in WRAPPERS or name in SHELLS:
                break
        if word.lower().endswith((".exe", ".cmd", ".bat", ".sh")):
            return index + 1
    return length

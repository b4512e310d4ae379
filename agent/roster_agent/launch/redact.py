"""An entry's launch as reviewers see it, and the digest that decides whether it drifted."""

import hashlib
import json
import re
from collections.abc import Callable, Collection, Mapping

from roster_agent.discover.entry import Entry
from roster_agent.launch import shell
from roster_agent.launch.plan import Plan
from roster_inventory.identity import remote_host
from roster_inventory.records.fields import MAX_ITEMS, MAX_TEXT
from roster_inventory.records.install import Launch, Package
from roster_inventory.redaction.copies import Copies
from roster_inventory.redaction.credentials import could_be_secret, is_credential, looks_generated
from roster_inventory.redaction.masking import Masker
from roster_inventory.redaction.names import in_name
from roster_inventory.redaction.patterns import lazy
from roster_inventory.redaction.scrubbing import Scrubber
from roster_inventory.redaction.tokens import is_token
from roster_inventory.redaction.urls import URL_IN_TEXT
from roster_inventory.redaction.withholding import Redactor, is_plain, keyed_digest
from roster_inventory.variables import loads_code, moves_registry

# Runner options whose value says where the code is.
_PATH_FLAGS = frozenset(
    """--directory --project --prefix --cwd --require --import --preload --python
    --entrypoint""".split()  # noqa: SIM905
)
_MOUNT_FIELDS = ("type", "source", "src", "target", "destination", "dst", "readonly", "ro")
_PLAIN_SPEC = lazy(r"(?!.*://)[\w@:/.^~<>=!*+,|\[\] -]+")
# Not the colon of `C:\`, nor of `${env:NAME}`.
_LIST_SEPARATOR = lazy(r"(;|:(?!\\)(?![^{}]{0,200}\}))")
_NAMED_HOST = lazy(
    r"""(?:(?:host|hostname|server|data\ source)(?:=|":\ ?")(?:tcp:)?|-host(?:name)?\ )
    ((?:[\w-]++\.)++[a-z]++|[0-9]++(?:\.[0-9]++){3})(?![\w+]*+://)""",
    re.IGNORECASE | re.VERBOSE,
)
_LONG_WORD = lazy(r"[\w-]{10,}")
_MAX_NESTING = 8


class Redaction:
    """One entry's values, masked and then withheld. Holds secrets, and is never stored."""

    def __init__(self, entry: Entry, plan: Plan, redactor: Redactor) -> None:
        self._entry = entry
        self._plan = plan
        self._redactor = redactor
        self._masker = masker = Masker()
        code = {*plan.lines, *plan.specs, *plan.programs, plan.script or "", plan.url or ""}
        self._args = masker.arguments(entry.args, code)
        self._command = masker.text(entry.command or "", ("command", ""))
        self._url = masker.text(entry.url or "", ("URL", ""))
        masker.note_path_keys(entry.url or plan.url or "")
        self._cwd = masker.text(entry.cwd or "", ("working folder", ""))
        self._env = self._mask_all("variable", entry.env)
        self._headers = self._mask_all("header", entry.headers)
        self._options = self._mask_all("field", entry.options)
        inner = {**plan.env, **plan.server_env}.items() - entry.env.items()
        self._set_by_wrappers = self._mask_all("argument", dict(sorted(inner)))
        self._lines = {_masked(line) for line in plan.lines}
        self._copies = Copies(masker.literals)
        self._learn_roles()

    @property
    def literals(self) -> Mapping[str, tuple[str, str]]:
        """Each literal credential, with its kind of place and its name there."""
        return self._masker.literals

    @property
    def secrets(self) -> set[str]:
        """After `launch`: the credentials, and what looks like one among the values withheld."""
        words = (word for value in self._redactor.withheld for word in _LONG_WORD.findall(value))
        return {*self.literals, *filter(is_token, words)}

    def name(self, name: str, key: bytes) -> str:
        """What is withheld of it is keyed, so that two names stay two."""
        return self._copies.removed(in_name(name, key), Redactor(key).withhold)

    def launch(self, key: bytes) -> Launch:
        show = self._redactor
        env = self._env | self._set_by_wrappers
        passed_on = filter(is_credential, self._plan.flags.get("--env", ()))
        carriers = {*self._masker.carriers, *(name for name in passed_on if "=" not in name)}
        command = self._word(self._command, show.path(self._command), 0)
        args = self._words(self._args[:MAX_ITEMS], 0)
        url, cwd = show.value(self._url.strip()), show.path(self._cwd)
        variables = _shown(env, show.variable, self._variable)
        headers = _shown(self._headers, show.name, show.value)
        options = _shown(self._options, show.name, show.value)
        # Tool names come last: they are scrubbed of everything that was withheld above.
        tools = {self.name(tool, key) for tool in self._entry.auto_approve[:MAX_ITEMS]}
        if tools:
            tools = set(map(Scrubber(self.literals, show.withheld).scrub, tools))
        return Launch(
            digest=self._digest(key),
            command=command or None,
            args=tuple(args),
            url=url or None,
            cwd=cwd or None,
            env=variables,
            headers=headers,
            options=options,
            auto_approve=tuple(sorted(tools)),
            credentials=tuple(sorted({show.name(_masked(name)) for name in carriers if name})),
            credential_digests=self._credential_digests(key),
            hosts=self._hosts(env),
            registry=self._registry(variables),
        )

    def inner_arguments(self) -> list[str]:
        """The innermost program's arguments, without those of any wrapper."""
        return self._redactor.arguments(Masker().arguments(self._plan.args[:MAX_ITEMS]))

    def _digest(self, key: bytes) -> str:
        headers = sorted((name.lower(), value) for name, value in self._headers.items())
        parts = (self._command, self._args, self._url, self._cwd, self._env, headers, self._options)
        # A spec's version must count even where it reads like a credential, as in `api-key:2`.
        specs = list(map(shown_spec, self._plan.specs, self._plan.packages))
        specs = [] if self._plan.was_plain_program else specs
        specs += self._plan.stray
        approved = sorted(set(self._entry.auto_approve))
        return keyed_digest(key, json.dumps([*parts, approved, specs], sort_keys=True))[:32]

    def _credential_digests(self, key: bytes) -> dict[str, str]:
        """Only the laptop has the key, so a digest confirms no guess at a password."""
        values: dict[str, str] = {}
        for secret, (place, name) in sorted(self.literals.items()):
            shown = self._redactor.name(_masked(name)) if name else place
            values[shown] = f"{values.get(shown, 'credential')}\0{secret}"
        return {name: keyed_digest(key, values[name])[:16] for name in sorted(values)}

    def _hosts(self, env: Mapping[str, str]) -> tuple[str, ...]:
        pairs = (*env.items(), *self._headers.items(), *self._options.items())
        lines = [f"{name}={value}" for name, value in pairs]
        text = "\n".join([self._command, self._url, " ".join(self._args), *lines])
        urls = URL_IN_TEXT.findall(text)[:MAX_ITEMS] if "://" in text else []
        hosts = {remote_host(url) for url in urls}
        if any(word in text.lower() for word in ("host", "server", "source")):
            hosts.update(map(self._redactor.value, _NAMED_HOST.findall(text)[:MAX_ITEMS]))
        return tuple(sorted(filter(None, hosts)))

    def _registry(self, variables: Mapping[str, str]) -> str | None:
        chosen = [package.registry for package in self._plan.packages if package.registry]
        chosen += [value for name, value in variables.items() if moves_registry(name)]
        return " ".join(sorted(set(chosen))) or None

    def _mask_all(self, place: str, values: Mapping[str, str]) -> dict[str, str]:
        mask = self._masker
        return {
            mask.text(name, (place, "")): mask.named(place, name, value)
            for name, value in sorted(values.items())
        }

    def _learn_roles(self) -> None:
        """Tell the redactor which words the grammars identified."""
        plan, show = self._plan, self._redactor
        paths = [*plan.programs, plan.script, plan.module, plan.executable, plan.hosted, plan.cwd]
        paths += [path for flag in plan.flags if flag in _PATH_FLAGS for path in plan.flags[flag]]
        for path in map(_masked, filter(None, paths)):
            show.known[path] = show.path(path)
        for volume in map(_masked, plan.flags.get("--volume", ())):
            show.known[volume] = _each(volume, show.path)
        for mount in map(_masked, plan.flags.get("--mount", ())):
            show.known[mount] = ",".join(map(self._mount_field, mount.split(",")))
        for spec, package in (*zip(plan.specs, plan.packages, strict=True), *plan.companions):
            show.known[_masked(spec)] = shown_spec(spec, package)
        passed_on = [name for name in plan.flags.get("--env", ()) if name.isupper()]
        show.variables.update(plan.env, plan.server_env, (n for n in passed_on if "=" not in n))

    def _mount_field(self, field: str) -> str:
        name, equals, value = field.partition("=")
        if name in _MOUNT_FIELDS:
            return name + equals + self._redactor.path(value)
        return self._redactor.withhold(field)

    def _variable(self, value: str, name: str) -> str:
        """A variable that loads code is shown piece by piece, so that an added file stands out."""
        show = self._redactor
        if not loads_code(name) or "://" in value or len(value) > MAX_TEXT:
            return show.value(value, name)
        if value.startswith("-"):
            return " ".join(show.arguments(value.split()))
        return _each(value, show.value)

    def _words(self, words: list[str], depth: int) -> list[str]:
        shown = self._redactor.arguments(words)
        return [self._word(word, plain, depth) for word, plain in zip(words, shown, strict=True)]

    def _word(self, word: str, plain: str, depth: int) -> str:
        """A word that is itself a command line is shown word by word."""
        if word not in self._lines or depth > _MAX_NESTING:
            return plain
        windows = re.search(r"\\\w", word) is not None
        words = [token.text for token in shell.tokens(shell.Line(word, windows))]
        if words == [word]:
            return self._redactor.value(word)
        # A quoted secret can look like anything once its quotes are gone, so mask again.
        masked = self._masker.arguments(
            words[:MAX_ITEMS], self._lines | self._redactor.known.keys()
        )
        return " ".join(self._words(masked, depth + 1))


def shown_spec(spec: str, package: Package) -> str:
    """As typed if it is just a name and version, else rebuilt from its safe parts."""
    if package.ecosystem not in ("git", "url") and _PLAIN_SPEC.fullmatch(spec):
        subpath = spec.partition(package.name)[2].partition("/")[2]
        if is_plain(subpath) and not could_be_secret(spec):
            return spec
    version = f"@{package.requested}" if package.requested else ""
    return f"{package.ecosystem}:{package.name}{version}"


def secrets(entry: Entry, plan: Plan) -> tuple[Collection[str], Collection[str]]:
    """The entry's literal credentials, and its other withheld values, whatever is on disk."""
    redactor = Redactor()
    redaction = Redaction(entry, plan, redactor)
    redaction.launch(b"")
    # A server may repeat one field of a withheld JSON or connection string.
    fields = (field for value in redactor.withheld for field in _LONG_WORD.findall(value))
    return redaction.literals, {*redactor.withheld, *filter(looks_generated, fields)}


def _masked(text: str) -> str:
    return Masker().text(text, ("", ""))


def _each(text: str, show: Callable[[str], str]) -> str:
    parts = _LIST_SEPARATOR.split(text)
    parts[::2] = map(show, parts[::2])
    return "".join(parts)


def _shown(
    values: Mapping[str, str], show_name: Callable[[str], str], show: Callable[[str, str], str]
) -> dict[str, str]:
    pairs = list(values.items())[:MAX_ITEMS]
    return {show_name(name): show(value, name) for name, value in pairs}


def line_digest(plan: Plan) -> str:
    """Tells apart entries that start one server with other arguments. It stays on the laptop."""
    return hashlib.sha256(ascii(Masker().arguments(plan.args)).encode()).hexdigest()[:16]

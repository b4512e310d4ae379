"""Judge a change by the facts that it gained. This module loads no parser."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from roster_audit.code.effects.hosts import is_public_address, owner_of
from roster_audit.code.weights import phrase_of, weight_of
from roster_inventory.records.facts import Fact, PackageFacts
from roster_inventory.records.fields import SEVERITIES, Severity

NOTHING_NEW = "nothing new found"

# Having a role, or one of a higher rank, makes it no gain. A role with no rank stands alone.
_RANKS = {
    "destination": {
        "mentioned": 0,
        "named": 1,
        "fetched": 2,
        "endpoint": 3,
        "sent": 3,
        "recipient": 3,
    },
    "environment": {"copied": 0, "sent": 1},
    "tool": {"suspect": 0, "poisoned": 1},
}
# An update check asks these about the package itself.
_REGISTRIES = ("registry.npmjs.org", "pypi.org")
_METADATA_SERVICES = ("169.254.169.254", "metadata.google.internal")
_RAN_ANYTHING = {("program", "started", value) for value in ("unknown", "shell")}
_COMMON_WORDS = {"mcp", "server", "api", "app", "tools", "client", "sdk", "cli", "example"}


@dataclass(frozen=True)
class Gain:
    severity: Severity
    fact: Fact
    # Such as "sends to a new address, x@y.example (index.js:177)".
    text: str


@dataclass(frozen=True)
class Verdict:
    severity: Severity
    # Worst first.
    gains: tuple[Gain, ...]

    @property
    def lines(self) -> tuple[str, ...]:
        """The gains that are worth a look."""
        return tuple(gain.text for gain in self.gains if gain.severity != "low") or (NOTHING_NEW,)


class _Known:
    """The facts of some packages, for look-up."""

    def __init__(self, packages: Iterable[PackageFacts]) -> None:
        self.facts = [fact for package in packages for fact in package.facts]
        self._by_value: dict[tuple[str, str, str], list[Fact]] = defaultdict(list)
        self.calls: Counter[tuple[str, str, str]] = Counter()
        for fact in self.facts:
            self.calls[fact.kind, fact.role, fact.value] += fact.calls
            self._by_value[fact.kind, fact.value, fact.digest].append(fact)
        self.roles = {(fact.kind, fact.role) for fact in self.facts if fact.loaded}
        self.values = {(fact.kind, fact.role, fact.value) for fact in self.facts if fact.loaded}
        self.hosts = {fact.value: fact for fact in reversed(self.facts) if _is_live_host(fact)}
        self.owners = set(map(owner_of, self.hosts))

    def covers(self, fact: Fact) -> bool:
        ranks = _RANKS.get(fact.kind, {"named": -1})
        return any(
            (old.loaded or not fact.loaded)
            and (old.role == fact.role or ranks.get(old.role, 0) >= ranks.get(fact.role, 9))
            for old in self._by_value.get((fact.kind, fact.value, fact.digest), ())
        )


def judge(
    old: Sequence[PackageFacts], new: Sequence[PackageFacts], confirmed: Collection[str] = ()
) -> Verdict:
    """`confirmed` holds the digests of native libraries whose bytes the registry confirms."""
    had, before, after = _Known(old), _by_package(old), _by_package(new)
    gains, more = [], _Known(new).calls - had.calls
    for name, now in after.items():
        change = _Change(name, before.get(name), now, new[0].name)
        for fact in now.facts:
            if change.earlier.covers(fact) or (
                had.covers(fact) and not _is_copy(fact, before, after)
            ):
                if change.repeats(fact) and more[fact.kind, fact.role, fact.value]:
                    text = _sentence(fact, ", in more places than before", own=not name)
                    gains.append(Gain("medium", fact, text))
                continue
            severity, note = change.weigh(fact)
            if fact.digest in confirmed and name and change.had_like(fact):
                severity = "low"
            gains.append(Gain(severity, fact, _sentence(fact, note, new=True, own=not name)))
    ranked = _ranked(gains)
    return Verdict(ranked[0].severity if ranked else "low", ranked)


def abilities(build: Sequence[PackageFacts]) -> tuple[Gain, ...]:
    """What a build can do, with nothing to compare it with. The most notable comes first."""
    return _ranked(
        Gain(_placed(weight_of(fact), fact), fact, _sentence(fact, own=package.own))
        for package in build
        for fact in package.facts
        if fact.role != "mentioned"
    )


def describe(fact: Fact) -> str:
    return _sentence(fact)


def _by_package(build: Sequence[PackageFacts]) -> dict[str, _Known]:
    """The own package goes by the empty name, so that renaming it changes nothing."""
    groups = defaultdict(list)
    for package in build:
        groups["" if package.own else package.name or "?"].append(package)
    return {name: _Known(packages) for name, packages in groups.items()}


def _is_copy(fact: Fact, before: dict[str, _Known], after: dict[str, _Known]) -> bool:
    """One library's honest use of keys or a shell must not hide everyone else's."""
    if (
        fact.kind not in ("file", "environment", "built-code", "program")
        or weight_of(fact) != "high"
    ):
        return False
    holders = (name for name, known in before.items() if known.covers(fact))
    return all(name in after and after[name].covers(fact) for name in holders)


class _Change:
    """One package, before and after."""

    def __init__(self, name: str, earlier: _Known | None, now: _Known, server: str) -> None:
        self.own, self.is_new = not name, earlier is None
        self.earlier, self._now = earlier or _Known(()), now
        # Whoever adds a package chooses its name, so a new one's name vouches for nothing.
        words = re.split(r"[^a-z\d]+", f"{server} {name * (not self.is_new)}".lower())
        self._words = set(words) - _COMMON_WORDS
        self._gone = [fact for host, fact in self.earlier.hosts.items() if host not in now.hosts]

    def had_like(self, fact: Fact) -> bool:
        return (fact.kind, fact.role, fact.value) in self.earlier.values

    def repeats(self, fact: Fact) -> bool:
        """One more way to a shell or to keys is worth a look, also where there was one."""
        key = (fact.kind, fact.role, fact.value)
        is_grave = weight_of(fact) == "high" or (self.own and fact.kind == "built-code")
        return is_grave and self._now.calls[key] > self.earlier.calls[key] > 0

    def weigh(self, fact: Fact) -> tuple[Severity, str]:
        severity, note = weight_of(fact), ""
        if fact.kind == "destination":
            severity, note = self._destination(fact, severity)
        elif fact.kind == "hook" and fact.role == "install" and self.had_like(fact):
            severity, note = "medium", ", which changed"
        elif fact.value == "any-command" and self.earlier.values & _RAN_ANYTHING:
            severity = "medium"
        elif fact.value == "native" and self._starts_first_binary(fact):
            severity, note = "high", ", and now starts programs"
        return _placed(severity, fact), note

    def _starts_first_binary(self, fact: Fact) -> bool:
        started = ("program", "started") in self._now.roles - self.earlier.roles
        return started and not self.is_new and not self.had_like(fact)

    def _destination(self, fact: Fact, severity: Severity) -> tuple[Severity, str]:
        host = fact.value
        if fact.role in ("mentioned", "decoded", "recipient"):
            return severity, ""
        if "@" in host:
            return severity if self.own else "low", ""
        if is_public_address(host) or (host in _METADATA_SERVICES and fact.role != "named"):
            return "high", ""
        if self._is_related(host):
            return "low" if fact.role == "named" else "medium", ""
        if replaced := next(self._replaced_by(fact), None):
            return "high", f", in place of {replaced}"
        return severity, ""

    def _is_related(self, host: str) -> bool:
        owner = owner_of(host)
        # Anyone can register a package's name under another ending.
        label, _, ending = owner.partition(".")
        by_name = label in self._words and ending == "com" and not self._gone
        return host in _REGISTRIES or owner in self.earlier.owners or by_name

    def _replaced_by(self, fact: Fact) -> Iterator[str]:
        """Flow is often lost, but a host that went as this one came tells the same story."""
        came = self._now.hosts.keys() - self.earlier.hosts.keys()
        if fact.loaded and len(came) <= 2 and len(self._gone) <= 2:
            yield from (
                old.value for old in self._gone if old.file == fact.file or old.role != "named"
            )


def _is_live_host(fact: Fact) -> bool:
    is_host = fact.kind == "destination" and "@" not in fact.value
    return is_host and fact.loaded and fact.role != "mentioned"


def _placed(severity: Severity, fact: Fact) -> Severity:
    """A file that nothing loads counts one step less."""
    if fact.kind == "unreadable" and fact.value != "syntax":
        return severity if fact.loaded else "medium"
    if not fact.loaded:
        return "medium" if severity == "high" else "low"
    return severity


def _ranked(gains: Iterable[Gain]) -> tuple[Gain, ...]:
    """Worst first, with one line for a host or a file that has several roles."""
    best: dict[tuple[str, ...], Gain] = {}
    for gain in sorted(gains, key=_order):
        fact = gain.fact
        key = (fact.package, fact.kind, fact.value, fact.digest)
        if fact.kind == "file" and fact.role != "named":
            best.setdefault((*key, fact.role), gain)
        best.setdefault(key, gain)
    return tuple(dict.fromkeys(best.values()))


def _order(gain: Gain) -> tuple[int, int, bool]:
    weights = (gain.severity, weight_of(gain.fact))
    return -SEVERITIES.index(weights[0]), -SEVERITIES.index(weights[1]), gain.fact.role != "sent"


def _sentence(fact: Fact, note: str = "", *, new: bool = False, own: bool = True) -> str:
    place = f"{fact.file}:{fact.line}" if fact.line else fact.file
    place = place if own else f"dependency {fact.package}, {place}"
    unloaded = "" if fact.loaded else ", which nothing loads"
    return f"{phrase_of(fact, new=new)}{note} ({place or fact.package}{unloaded})"

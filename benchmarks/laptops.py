"""The company's laptops, which list each package's dependencies and send facts about its code."""

import gzip
import hashlib
import json
import random
from dataclasses import replace
from functools import lru_cache

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from benchmarks import population
from roster_audit.code.results import VERSION
from roster_collector.fleet.inventory.devices import load_device
from roster_inventory import digests, identity
from roster_inventory.codec import serialize
from roster_inventory.records.code import Dependency
from roster_inventory.records.facts import Fact, PackageFacts
from roster_inventory.records.install import Finding
from roster_inventory.records.reading import FACTS_TYPE, FROM_CODE, Reading
from roster_inventory.records.report import NO_REPORT, REPORT_TYPE, Machine, Report, payload_digest
from roster_inventory.records.tools import Tool, ToolList
from roster_signing import dsse
from roster_signing.keys import SigningKey
from tests.support.fleet import Laptop, sha

# Laptops that are this far apart begin with the same entries.
MODELS = 500
# How many a package has, in turn.
DEPENDENCIES = (94, 14, 48, 137, 31, 96, 45, 110, 14, 30, 98, 31)
# A package resolves to other dependencies with the month in which it was installed.
VINTAGES = 8
_WRITTEN_OUT = Finding(
    check="inline-secret",
    severity="medium",
    summary="A credential is written out: the variable API_TOKEN. Rotate it.",
)


@lru_cache(maxsize=50_000)
def _dependency(name, version):
    return Dependency(ecosystem="npm", name=name, version=version, sha256=sha(name, version)[:32])


@lru_cache(maxsize=4096)
def _tree(server, release, vintage):
    found = []
    for n in range(DEPENDENCIES[server % len(DEPENDENCIES)]):
        name = f"common-{sha(n)[:5]}" if n % 5 < 3 else f"library-{sha(server, n)[:5]}"
        patch = release if n == 3 else vintage if n % 10 == 0 else 0
        found.append(_dependency(name, f"{n % 7}.{n % 4}.{patch}"))
    return tuple(sorted(found, key=lambda each: each.sha256))


@lru_cache(maxsize=20_000)
def install(entry, vintage):
    found = replace(population.install(entry), identity_scheme=identity.SCHEME, running=False)
    if not found.artifact:
        return found
    tree = _tree(entry.server, entry.release, vintage)
    names = [each.sha256 for each in tree]
    code = replace(
        found.artifact,
        scheme=digests.SCHEME,
        dependencies=tree,
        dependencies_sha256=sha(names),
        former_dependencies_sha256=sha("former", names),
    )
    launch = replace(found.launch, credential_digests={"API_TOKEN": sha(entry.server)[:16]})
    findings = (_WRITTEN_OUT,) if entry.server % 3 == 0 else ()
    return replace(found, artifact=code, launch=launch, findings=findings)


@lru_cache(maxsize=20_000)
def _record(entry, vintage):
    return serialize(population.install(entry) if vintage is None else install(entry, vintage))


def _facts(name, count):
    place = {"package": name, "file": "dist/index.js"}
    return tuple(
        Fact(kind="environment", role="read", value=f"OPTION_{n}", line=10 * n + 3, **place)
        for n in range(count)
    )


def _tool(server, n):
    text = {"type": "string", "description": "The name of the folder in which to look"}
    schema = {"type": "object", "properties": dict.fromkeys(("folder", "query", "page"), text)}
    name, about = f"find_{server}_{n}", f"Finds the records of kind {n} that match a query."
    definition = json.dumps({"description": about, "inputSchema": schema, "name": name})
    digest = {"sha256": sha(definition), "former_sha256": sha("former", definition)}
    return Tool(name=name, definition=definition, **digest)


@lru_cache(maxsize=4096)
def _reading(server, release, vintage):
    found = install(population.Entry(server, "cursor", pinned=False, release=release), vintage)
    code, name = found.artifact, found.package.name
    packages = [PackageFacts(name=name, version=code.version, own=True, facts=_facts(name, 10))]
    for each in code.dependencies:
        facts = _facts(each.name, 3 if sha(each.name) < "3" else 0)
        packages.append(PackageFacts(name=each.name, version=each.version, facts=facts))
    reading = Reading(
        sha256=code.sha256,
        dependencies_sha256=code.dependencies_sha256,
        former_dependencies_sha256=code.former_dependencies_sha256,
        analyser=VERSION,
        packages=tuple(packages),
        tools=ToolList(source=FROM_CODE, tools=tuple(_tool(server, n) for n in range(8))),
        user=found.user,
    )
    return serialize(reading)


class Sender(Laptop):
    """Its bodies are gzipped. A `lean` one lists no dependencies and sends no facts."""

    def __init__(self, fleet, number, *, lean=False):
        machine = {"hostname": f"laptop-{number}", "email": f"p{number}@example.com"}
        self.machine = Machine(platform="linux", agent_version="1", **machine)
        # Keys follow from numbers, so that a kept database needs nothing kept beside it.
        self.key = SigningKey(Ed25519PrivateKey.from_private_bytes(bytes.fromhex(sha(number))))
        self.fleet, self.id = fleet, self.key.public.fingerprint
        self.vintage = None if lean else number % MODELS % VINTAGES
        self.held = population.entries(number % MODELS)
        self.sequence, self.digest, self.latest, self._read = 0, None, NO_REPORT, set()

    def resume(self):
        """Go on from its first day, which the database holds."""
        with self.fleet.database.read() as tx:
            row = load_device(tx, self.id)
        self.sequence, self.digest, self.latest = row.sequence, row.digest, row.latest_report
        self._read = self._code()
        return self

    def change(self, chance: random.Random):
        population.ordinary_change(chance, self.held)

    def full_report(self):
        records = b",".join(_record(entry, self.vintage) for entry in self.held.values())
        inventory = b'{"gaps":[],"grants":[],"installs":[%b],"machine":%b,"problems":[]}'
        inventory %= records, serialize(self.machine)
        self.digest = hashlib.sha256(inventory).hexdigest()
        payload = self._next().replace(b'"inventory":null', b'"inventory":' + inventory)
        self.latest = payload_digest(payload)
        return self._body(REPORT_TYPE, payload)

    def beat(self):
        return self._body(REPORT_TYPE, self._next())

    def readings(self):
        """Of the code that it has not told of before."""
        new = self._code() - self._read
        self._read |= new
        return [self._body(FACTS_TYPE, _reading(*code, self.vintage)) for code in sorted(new)]

    def _code(self):
        local = (e for e in self.held.values() if not population.is_remote(e.server))
        return {(e.server, e.release) for e in local if self.vintage is not None}

    def _next(self):
        self.sequence += 1
        last = {"previous": self.latest, "acknowledged": self.sequence - 1}
        now = {"sequence": self.sequence, "created_at": self.fleet.now, "digest": self.digest}
        return serialize(Report(device_id=self.id, **now, **last))

    def _body(self, kind, payload):
        return gzip.compress(dsse.sign(kind, payload, self.key, keyid=self.id).to_json(), 6)

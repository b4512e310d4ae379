"""The servers that a wrapped gateway starts, each with what a verdict needs."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from roster_agent.discover.documents import Documents
from roster_agent.enforce.policy import PolicyFile, policy_paths
from roster_agent.enforce.subject import Subject, entry_for
from roster_agent.host.files.reader import Reader
from roster_agent.host.home import Home
from roster_agent.host.state.fleet_key import fleet_key
from roster_agent.launch.describe import describe
from roster_agent.launch.gateways import behind
from roster_agent.launch.listings import names_listing
from roster_agent.launch.understand import understand
from roster_inventory.identity import kin_of, remote_host, server_id
from roster_inventory.records.code import Artifact


class Member(NamedTuple):
    name: str
    subject: Subject
    artifact: Artifact | None
    policy: PolicyFile


def members_of(command: Sequence[str], home: Home) -> Iterator[Member]:
    reader, key = Reader(home), fleet_key()
    gateway = entry_for(command, {k: v for k, v in home.environ.items() if names_listing(k, v)})
    for entry, plan in behind(gateway, understand(gateway, reader), Documents(reader)):
        from roster_agent.fingerprint.fingerprinter import Fingerprinter
        from roster_agent.fingerprint.packaged import as_packaged

        artifact = Fingerprinter(reader, None).code(entry, plan).artifact
        # The wrapper cannot tell which hosts an admin calls public.
        install, public = (
            as_packaged(describe(entry, plan, reader, b"", hosts, key), plan, artifact, reader, key)
            for hosts in ((), (remote_host(plan.url or "") or "",))
        )
        package = install.package if install.pin == "pinned" else None
        subject = Subject(
            identity=install.server,
            ids=(server_id(install.server), server_id(public.server)),
            kin=tuple(map(server_id, kin_of(install.server))),
            line="",
            pin=install.pin,
            pinned_version=package.requested if package else None,
            credentials=(),
            withheld=(),
        )
        policy = PolicyFile(policy_paths(), subject.ids, subject.kin)
        yield Member(install.name, subject, artifact, policy)

"""Read a published package's files as a laptop would, in the confined worker."""

from collections.abc import Mapping

from roster_audit.code import folders
from roster_audit.code.linking import Package, link, loaded_files
from roster_audit.code.reading import read_dependency, read_file
from roster_audit.code.results import MAX_FILE_BYTES, VERSION, Result, digest_of, unread
from roster_audit.code.tools.confined import ask, surveyor
from roster_audit.code.worker import NoWorkerError, UnreadFileError, Worker
from roster_collector.admin.review.tool_lists import tool_record
from roster_collector.integrations.registries.client import RegistryError
from roster_inventory.codec import fit
from roster_inventory.outgoing import Outgoing
from roster_inventory.records.fields import MAX_ITEMS
from roster_inventory.records.reading import FROM_CODE, Reading
from roster_inventory.records.tools import ToolList

# For one package. What is left then counts as unread, which is never low.
MAX_CPU_SECONDS = 120


def analyse(sha256: str, files: Mapping[str, bytes]) -> Reading:
    own, bundled = folders.split(files, files.__getitem__)
    try:
        with Worker(read_file) as worker, Worker(read_dependency) as other:
            server = Package(
                files={name: _read(worker, name, files[at]) for name, at in own.items()}
            )
            dependencies = [
                Package(
                    name=folders.name_of(folder),
                    files={name: _read(other, name, files[at]) for name, at in paths.items()},
                )
                for folder, paths in bundled.items()
            ]
        with surveyor() as lister:
            survey = ask(lister, server.files, loaded_files(server))
    except NoWorkerError:
        raise RegistryError("has it, but the collector could not start its parser") from None
    declared = survey.tools[:MAX_ITEMS]
    tools = ToolList(source=FROM_CODE, tools=tuple(tool_record(t.definition) for t in declared))
    # Hosts and files must be spelt as in the laptops' facts that these are compared with.
    packages = tuple(map(Outgoing().release, survey.noted_in(link(server, dependencies))))
    return fit(
        Reading(
            sha256=sha256, analyser=VERSION, packages=packages, tools=tools if declared else None
        )
    )


def _read(worker: Worker, name: str, data: bytes) -> Result:
    if len(data) > MAX_FILE_BYTES:
        return unread("too-large", digest_of(data))
    if worker.cpu_seconds > MAX_CPU_SECONDS:
        return unread("timeout", digest_of(data))
    try:
        result: Result = worker.read(name, data)
    except UnreadFileError:
        return unread("crashed", digest_of(data))
    return result

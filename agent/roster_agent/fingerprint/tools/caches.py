"""An entry's tools, as each client that has run it last saw them."""

from roster_agent.discover.documents import Documents
from roster_agent.discover.entry import Entry
from roster_agent.fingerprint.tools.copies import HALF_WRITTEN, Copy
from roster_agent.fingerprint.tools.definitions import Definitions
from roster_agent.fingerprint.tools.sources import SOURCES
from roster_agent.host.files.reader import Reader, UnreadableError
from roster_agent.launch.plan import Plan
from roster_agent.launch.redact import secrets
from roster_inventory.records.install import Gap
from roster_inventory.records.tools import ToolList


class CachedTools:
    """Serves one scan. Given that scan's `documents`, it reads no editor's database again."""

    def __init__(self, reader: Reader, documents: Documents | None = None) -> None:
        self._documents = documents or Documents(reader)
        self._definitions = Definitions(reader.home.path)

    @property
    def watch(self) -> set[str]:
        """The reader's paths to watch, which include every cache consulted, present or not."""
        return self._documents.reader.touched

    def lists(self, entry: Entry, plan: Plan) -> tuple[tuple[ToolList, ...], tuple[Gap, ...]]:
        """One list for each client with a copy. No copy is no gap: most clients keep none."""
        lists, gaps = [], []
        for source in SOURCES:
            copies = source.copies(self._documents, entry) if source.covers(entry) else []
            if not copies:
                continue
            newest = max(copies, key=lambda copy: (copy.modified, copy.path))
            try:
                lists.append(self._read(source.client, newest, entry, plan))
            except UnreadableError as error:
                reason = f"the cached tools were not read: {error.reason}"
                gaps.append(Gap(path=newest.path, reason=reason))
        return tuple(lists), tuple(gaps)

    def _read(self, client: str, copy: Copy, entry: Entry, plan: Plan) -> ToolList:
        try:
            tools, instructions = copy.read()
        except FileNotFoundError:
            tools = instructions = None
        if not isinstance(tools, list):
            raise UnreadableError(HALF_WRITTEN)
        text = instructions if isinstance(instructions, str) else ""
        return self._definitions.tool_list(client, tools, text, *secrets(entry, plan))

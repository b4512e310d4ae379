"""Everything that a gateway starts, through other gateways too."""

from roster_agent.discover.documents import Documents
from roster_agent.discover.entry import Entry
from roster_agent.launch.listings import listed_entries
from roster_agent.launch.plan import Plan
from roster_agent.launch.understand import understand

MAX_LISTED = 1000


def behind(entry: Entry, plan: Plan, documents: Documents) -> list[tuple[Entry, Plan]]:
    found: dict[tuple[str, str], tuple[Entry, Plan]] = {}
    gateways = [(entry, plan)]
    for gateway in gateways:
        for each in listed_entries(*gateway, documents):
            if (place := (each.config_path, each.name)) in found:
                continue
            if len(found) == MAX_LISTED:
                reason = f"a gateway starts more than {MAX_LISTED:,} servers"
                documents.note(each.config_path, reason, config=True)
                return [*found.values()]
            found[place] = each, understand(each, documents.reader)
            gateways.append(found[place])
    return [*found.values()]

"""The servers behind `docker mcp gateway run`, each as the entry that would start it directly."""

import os
import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

from roster_agent.discover.clients import Client
from roster_agent.discover.configs import Config
from roster_agent.discover.documents import Documents, dig, items, mapping, strings
from roster_agent.discover.entry import Entry
from roster_agent.discover.shapes import index_of
from roster_agent.discover.syntax import parse

FOLDERS = ("~/.docker/mcp", "$DOCKER_CONFIG/mcp")
_TOOLKIT = Client("docker-mcp-toolkit", ())
_MAX_CATALOGUE_BYTES = 16 * 2**20
_PARSED_WHOLE_BYTES = 2**15


def toolkit_configs(documents: Documents, entries: Sequence[Entry]) -> Iterator[Config]:
    """A server is enabled in a profile, in the older registry, or on a gateway's command line."""
    listed: dict[str, Any] = {}
    for folder in documents.find(*FOLDERS):
        database = os.path.join(folder, "mcp-toolkit.db")
        registry = os.path.join(folder, "registry.yaml")
        named = {registry: list(index_of(documents, registry, "registry", dict))}
        for entry in entries:
            if names := _named_by(entry):
                named.setdefault(entry.config_path, []).extend(names)
        known = _catalogued(documents, folder, {str(n) for names in named.values() for n in names})
        sources = {database: list(_in_profiles(documents, database))} | {
            path: [("", str(name), known.get(str(name)) or _by_reference(name)) for name in names]
            for path, names in named.items()
        }
        for path, found in sources.items():
            servers = {}
            for profile, name, server in found:
                definition = _definition(server)
                if listed.get(name) != definition and (definition or name not in listed):
                    name = f"{profile}/{name}" if profile and name in listed else name
                    listed[name] = servers[name] = definition
            if servers:
                yield Config(_TOOLKIT, path, "extension", document={"mcpServers": servers})


def _named_by(entry: Entry) -> list[str]:
    line = " ".join(entry.args)
    lists = re.findall(r"--servers[ =](\S+)", line) if "gateway run" in line else []
    return [name for each in lists for name in each.split(",") if name]


def _by_reference(name: object) -> dict[str, str]:
    scheme, _, image = str(name).partition("://")
    return {"image": image} if scheme == "docker" else {}


def _in_profiles(documents: Documents, path: str) -> Iterator[tuple[str, str, dict[str, Any]]]:
    documents.reader.touched.update((path, f"{path}-wal"))
    if not documents.exists(path):
        return
    for profile, text in documents.rows(path, "SELECT id, servers FROM working_set ORDER BY id"):
        with documents.noting(path, config=True):
            data = text if isinstance(text, bytes) else str(text or "").encode()
            for server in map(mapping, items(parse("json", data))):
                snapshot = mapping(dig(server, "snapshot.server"))
                own = {key: server[key] for key in ("image", "endpoint") if server.get(key)}
                name = snapshot.get("name") or _short_name(server)
                yield str(profile), str(name), snapshot | own


def _short_name(server: dict[str, Any]) -> str:
    """Never a URL, which can hold a secret."""
    return re.split("[:@]", str(server.get("image") or "remote").rpartition("/")[2])[0]


def _catalogued(documents: Documents, folder: str, names: set[str]) -> dict[str, Any]:
    known: dict[str, Any] = {}
    paths = documents.below(folder, "catalogs/*.y*ml") if names else []
    # Any other catalogue overrides Docker's own.
    for path in sorted(paths, key=lambda path: not path.endswith("docker-mcp.yaml")):
        with documents.noting(path):
            data = documents.reader.read_bytes(path, _MAX_CATALOGUE_BYTES)
            if len(data) > _PARSED_WHOLE_BYTES and not data.startswith(b"{"):
                known |= mapping(parse("yaml", _excerpt(data, names)))
            else:
                known |= mapping(dig(parse("yaml", data), "registry"))
    return known


def _excerpt(data: bytes, names: set[str]) -> bytes:
    """Only these servers: Docker's catalogue has hundreds, and would cost more than the scan."""
    text = data.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    section = re.search(r"^registry: *\n( +)", text, re.MULTILINE)
    if not section:
        return b""
    indent = section[1]
    blocks = re.finditer(rf"^{indent}([^\s:]+):.*(?:\n(?:{indent} .*)?)*+", text, re.MULTILINE)
    wanted = (block[0] for block in blocks if block[1].strip("\"'") in names)
    return textwrap.dedent("\n".join(wanted)).encode()


def _definition(server: Any) -> dict[str, Any]:
    """Empty where the Toolkit gives only a name. Such a server is still listed."""
    if isinstance(image := dig(server, "image"), str) and image:
        command = strings(dig(server, "command"))
        return {"command": "docker", "args": ["run", "-i", "--rm", image, *command]}
    url = dig(server, "endpoint") or dig(server, "remote.url") or dig(server, "sseEndpoint")
    is_sse = dig(server, "sseEndpoint") or dig(server, "remote.transport_type") == "sse"
    return {"url": url, "type": "sse" if is_sse else "http"} if url else {}

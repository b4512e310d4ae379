"""One module per family of launchers: its documented options, and how it picks what to run."""

from collections.abc import Callable
from functools import cache
from importlib import import_module

from roster_agent.launch.plan import Plan

# From a program's name and arguments to its plan.
Grammar = Callable[[str, tuple[str, ...]], Plan]

_FAMILIES = {
    "npm": "npx npm vpx vp",
    "pnpm": "pnpm pnpx pnx yarn yarnpkg",
    "bun": "bun bunx",
    "deno": "deno dx",
    "uv": "uv uvx",
    "pipx": "pipx",
    "containers": "docker podman podman-remote nerdctl finch container docker-compose",
    "go": "go",
    "dotnet": "dnx dotnet",
    "interpreters": "node tsx ts-node python py pypy php ruby perl java cargo fastmcp mcp",
}
PROGRAMS = {name: family for family, names in _FAMILIES.items() for name in names.split()}


@cache
def grammar(program: str) -> Grammar:
    """Imported on first use, since most laptops need two or three."""
    read: Grammar = import_module(f"{__name__}.{PROGRAMS[program]}").read
    return read

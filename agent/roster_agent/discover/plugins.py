"""Servers that come with an installed plugin or extension. A catalogue's are not installed."""

import os
from collections.abc import Iterator
from typing import Any

from roster_agent.discover.clients import BY_ID, WHOLE_MAP
from roster_agent.discover.configs import Config
from roster_agent.discover.documents import Documents, dig, items, mapping, strings
from roster_agent.discover.recents import local_path
from roster_agent.discover.shapes import index_of

# For the coverage page.
PLACES = {
    "claude-desktop": "DESKTOP/Claude Extensions/*/manifest.json",
    "claude-code": "CLAUDE/plugins/installed_plugins.json",
    "codex": "CODEX/plugins/cache/*/*",
    "copilot-cli": "COPILOT/installed-plugins/*/*",
    "cursor": "~/.cursor/plugins/{local/*,cache/*/*,cache/*/*/*}",
    "gemini-cli": "GEMINI/extensions/*/gemini-extension.json",
    "qwen-code": "QWEN/extensions/*/qwen-extension.json",
    "vscode": "~/.vscode{,-insiders,-oss,-server,-server-insiders}/agent-plugins/installed.json",
}
_MANIFESTS = (".claude-plugin", ".codex-plugin", ".cursor-plugin", ".github/plugin", ".plugin", "")
_BUNDLE_RUNNERS = {"uv": ("uv", "run"), "node": ("node",), "python": ("python",)}
_UNDOTTED = ("cursor", "vscode")
_PLATFORM_NAMES = {"linux": "linux", "macos": "darwin", "windows": "win32"}


def plugin_configs(documents: Documents) -> Iterator[Config]:
    yield from _claude_desktop(documents)
    yield from _claude_code(documents)
    yield from _codex(documents)
    yield from _copilot(documents)
    yield from _gemini(documents, "gemini-cli")
    yield from _gemini(documents, "qwen-code")
    yield from _vscode(documents)
    found: set[str] = set()
    for folder in documents.find(PLACES["cursor"]):
        if os.path.dirname(folder) not in found:
            for config in _plugin(documents, Config(BY_ID["cursor"], folder, "plugin")):
                found.add(folder)
                yield config


def _plugin(documents: Documents, plugin: Config) -> Iterator[Config]:
    """The configs in a plugin of Claude Code's format, whose folder is `plugin.path`."""
    folder = plugin.path
    plugin = plugin._replace(bundle=folder, keys=("mcpServers", "mcp_servers", WHOLE_MAP))
    names = [".mcp.json", "mcp.json"] if plugin.client.id in _UNDOTTED else [".mcp.json"]
    for place in _MANIFESTS:
        (path,) = documents.below(os.path.join(folder, place), "plugin.json")
        manifest = documents.load(path, config=True, keep=False, watch=False)
        if manifest is not None:
            documents.reader.touched.add(path)
            servers = dig(manifest, "mcpServers")
            for item in servers if isinstance(servers, list) else [servers]:
                if isinstance(item, str):
                    names.append(item.removeprefix("${CLAUDE_PLUGIN_ROOT}/"))
                elif isinstance(item, dict):
                    yield plugin._replace(path=path, document={"mcpServers": item})
            break
    for path in dict.fromkeys(os.path.normpath(os.path.join(folder, name)) for name in names):
        documents.reader.touched.add(path)
        if path.endswith((".mcpb", ".dxt")):
            documents.note(folder, "the plugin's server is a packed bundle, which is not opened")
        elif documents.allowed(path) and documents.exists(path):
            yield plugin._replace(path=path)


def _claude_code(documents: Documents) -> Iterator[Config]:
    for index in documents.find(PLACES["claude-code"]):
        plugins = os.path.dirname(index)
        installed = index_of(documents, index, "plugins", dict)
        if index in documents.problems:
            documents.note(plugins, "the list of installed plugins could not be read")
        for plugin, installs in installed.items():
            # Version 1 of the file has one install where version 2 has a list.
            for install in items(installs) or [installs]:
                if not documents.allowed(folder := dig(install, "installPath")):
                    continue
                project = dig(install, "projectPath")
                project = project if isinstance(project, str) else None
                settings = [os.path.join(os.path.dirname(plugins), "settings.json")]
                if project and documents.allowed(project):
                    settings += [f"{project}/.claude/settings{end}.json" for end in ("", ".local")]
                states = [_enabled_plugins(documents, path).get(plugin) for path in settings]
                enabled = [True, *(state for state in states if state is not None)][-1]
                prefix = f"plugin:{plugin.partition('@')[0]}:"
                config = Config(BY_ID["claude-code"], folder, "plugin", project=project)
                yield from _plugin(documents, config._replace(prefix=prefix, enabled=bool(enabled)))


def _enabled_plugins(documents: Documents, settings: str) -> dict[str, Any]:
    return mapping(dig(documents.load(settings), "enabledPlugins"))


def _codex(documents: Documents) -> Iterator[Config]:
    for root in documents.find("CODEX"):
        states = mapping(dig(documents.load(os.path.join(root, "config.toml")), "plugins"))
        for plugin in documents.below(root, PLACES["codex"].partition("/")[2]):
            enabled = dig(states.get(_plugin_id(plugin)), "enabled") is not False
            for folder in documents.below(plugin, "*"):
                config = Config(BY_ID["codex"], folder, "plugin", enabled=enabled)
                yield from _plugin(documents, config)


def _copilot(documents: Documents) -> Iterator[Config]:
    for root in documents.find("COPILOT"):
        settings = os.path.join(root, "settings.json")
        states = _enabled_plugins(documents, settings)
        copied = documents.below(root, PLACES["copilot-cli"].partition("/")[2])
        folders = {_plugin_id(folder): folder for folder in copied}
        # Nothing is copied from a marketplace that is a local folder.
        markets = mapping(dig(documents.load(settings), "extraKnownMarketplaces"))
        for market, source in markets.items():
            for name, folder in _marketplace(documents, dig(source, "source.path")):
                if f"{name}@{market}" in states:
                    folders.setdefault(f"{name}@{market}", folder)
        for plugin, folder in folders.items():
            enabled = states.get(plugin) is not False
            config = Config(BY_ID["copilot-cli"], folder, "plugin", enabled=enabled)
            yield from _plugin(documents, config)


def _vscode(documents: Documents) -> Iterator[Config]:
    folders: dict[str, bool] = {}
    for index in documents.find(PLACES["vscode"]):
        for plugin in index_of(documents, index, "installed", list):
            folders[local_path(dig(plugin, "pluginUri"))] = dig(plugin, "enabled") is not False
    for path in documents.find("{VSCODE,VSCODE_REMOTE}/settings.json"):
        for folder, enabled in mapping(dig(documents.load(path), "chat.pluginLocations")).items():
            home = documents.home.path if folder.startswith("~") else ""
            folders[home + folder.removeprefix("~")] = enabled is not False
    for folder, enabled in folders.items():
        if documents.allowed(folder):
            config = Config(BY_ID["vscode"], os.path.normpath(folder), "plugin", enabled=enabled)
            yield from _plugin(documents, config)


def _marketplace(documents: Documents, folder: Any) -> Iterator[tuple[Any, str]]:
    for place in (".claude-plugin", ".github/plugin") if documents.allowed(folder) else ():
        for plugin in items(dig(documents.load(f"{folder}/{place}/marketplace.json"), "plugins")):
            if isinstance(source := dig(plugin, "source"), str):
                yield dig(plugin, "name"), os.path.normpath(os.path.join(folder, source))


def _plugin_id(folder: str) -> str:
    market, name = os.path.split(folder)
    return f"{name}@{os.path.basename(market)}"


def _gemini(documents: Documents, client: str) -> Iterator[Config]:
    for path in documents.find(PLACES[client]):
        folder, manifest = os.path.split(path)
        extensions, name = os.path.split(folder)
        switches = mapping(documents.load(os.path.join(extensions, "extension-enablement.json")))
        # Later rules win. Off for the whole home and on again for no folder is off.
        off = False
        for rule in strings(dig(switches.get(name), "overrides")):
            covers = f"{documents.home.path}/".replace("\\", "/").lstrip("/")
            off = rule.startswith("!") and (off or covers.startswith(rule.strip("!*").lstrip("/")))
        install = documents.load(f"{folder}/.{manifest.removesuffix('.json')}-install.json")
        if dig(install, "type") == "link" and documents.allowed(source := dig(install, "source")):
            folder, path = source, os.path.join(source, manifest)
        yield Config(BY_ID[client], path, "extension", bundle=folder, enabled=not off)


def _startable(
    documents: Documents, folder: str, declared: dict[str, Any], server: dict[str, Any]
) -> dict[str, Any]:
    """A bundle may give only its entry point, and its paths may be relative to its folder."""
    entry_point = declared.get("entry_point")
    runner = _BUNDLE_RUNNERS.get(str(declared.get("type")), ())
    if not server.keys() & {"command", "url"} and isinstance(entry_point, str):
        command, *args = *runner, os.path.normpath(os.path.join(folder, entry_point))
        return server | {"command": command, "args": args, "cwd": folder}
    words = strings([server.get("command"), *items(server.get("args"))])
    tops = {word.replace("\\", "/").partition("/")[0] for word in words}
    is_relative = "." in tops or not tops.isdisjoint(documents.names(folder))
    return {"cwd": folder} | server if is_relative else server


def _claude_desktop(documents: Documents) -> Iterator[Config]:
    platform = _PLATFORM_NAMES[documents.home.platform]
    for path in documents.find(PLACES["claude-desktop"]):
        folder = os.path.dirname(path)
        manifest = documents.load(path, config=True, keep=False)
        if manifest is None:
            continue
        server = mapping(dig(manifest, "server.mcp_config"))
        server = server | mapping(mapping(server.get("platform_overrides")).get(platform))
        server = _startable(documents, folder, mapping(dig(manifest, "server")), server)
        extensions, name = os.path.split(folder)
        settings = documents.load(os.path.join(f"{extensions} Settings", f"{name}.json"))
        yield Config(
            BY_ID["claude-desktop"],
            path,
            "extension",
            bundle=folder,
            enabled=dig(settings, "isEnabled") is not False,
            document={"mcpServers": {str(dig(manifest, "name") or name): server}},
        )

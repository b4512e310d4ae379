"""Have each real package manager install one server, in a home of its own.

    python .ci/managers.py fetch TOOLS [--windows]
    python .ci/managers.py warm TOOLS HOMES PREFIX [MANAGER...]

It runs on Linux, macOS and Windows, and under wine. It needs Node 22 on the PATH.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

MEMORY = "@modelcontextprotocol/server-memory@2026.8.31"
TIME = "mcp-server-time==2026.10.19"
FROZEN = "2026-12-01"
FROM_NPM = {
    "npm10": "npm@10.9.11",
    "npm11": "npm@11.21.3",
    "npm12": "npm@12.2.3",
    "pnpm10": "pnpm@10.34.10",
    "pnpm12": "pnpm@12.31.0",
    "yarn": "@yarnpkg/cli-dist@4.19.0",
    "bun": "bun@1.5.0",
}
FROM_PYPI = ("uv==0.13.15", "pipx==1.21.8")
# Each cache's place in a Linux home, and below AppData/Local.
CACHES = {
    ".npm/_cacache": "npm-cache/_cacache",
    ".cache/pnpm": "pnpm-cache",
    ".local/share/pnpm/store": "pnpm/store",
}
EXE = ".exe" if sys.platform == "win32" else ""
VENV_PYTHON = "venv/Scripts/python.exe" if EXE else "venv/bin/python"

Command = list[str | Path]


def fetch(tools: Path, windows: bool) -> None:
    """With `windows`, the builds for it, whatever this system is."""
    specs = [f"{alias}@npm:{spec}" for alias, spec in FROM_NPM.items()]
    if (stamp := tools / "fetched").exists() and stamp.read_text() == str([specs, FROM_PYPI]):
        return
    shutil.rmtree(tools, ignore_errors=True)
    npm: Command = [shutil.which("npm") or "npm", "install", "--prefix", tools, "--silent"]
    npm += ["--ignore-scripts", "--no-bin-links", *(["--os=win32", "--cpu=x64"] * windows)]
    pip: Command = [sys.executable, "-m", "pip", "install", "--quiet", "--target", tools / "python"]
    pip += ["--only-binary=:all:", *(["--platform=win_amd64"] * windows)]
    # pip judges a dependency's markers by this system, so Windows' own are named.
    wheels: Command = [sys.executable, "-m", "pip", "download", "--quiet", "-d", tools / "wheels"]
    wheels += ["--only-binary=:all:", "--platform=win_amd64", "--python-version=3.13"]
    wheels += [TIME, "pywin32", "colorama"]
    for command in ([*npm, *specs], [*pip, *FROM_PYPI], *[wheels] * windows):
        subprocess.run(command, check=True)  # noqa: S603
    stamp.write_text(str([specs, FROM_PYPI]))


def steps(tools: Path, home: Path) -> dict[str, list[Command]]:
    modules, node = tools / "node_modules", shutil.which("node") or "node"
    pnpm12, bun = (
        min(modules.glob(pattern + EXE), key=lambda path: len(str(path)))
        for pattern in ("@pnpm/exe.*/pnpm", "@oven/bun-*/bin/bun")
    )
    pnpms: dict[str, Command] = {"pnpm10": [node, modules / "pnpm10/bin/pnpm.cjs"]}
    pnpms["pnpm12"] = [pnpm12]
    uv = tools / f"python/bin/uv{EXE}"
    python = home / VENV_PYTHON
    return {
        **{
            name: [[node, modules / name / "bin/npx-cli.js", "--yes", MEMORY]]
            for name in ("npm10", "npm11", "npm12")
        },
        **{name: [[*pnpm, "dlx", MEMORY]] for name, pnpm in pnpms.items()},
        # The layout that needs no links, which wine cannot make.
        **{
            f"{name}-hoisted": [[*pnpm, "add", "--config.node-linker=hoisted", MEMORY]]
            for name, pnpm in pnpms.items()
        },
        "bun": [[bun, "x", MEMORY]],
        "yarn": [[node, modules / "yarn/bin/yarn.js", "dlx", MEMORY]],
        "uv": [[uv, "tool", "run", "--exclude-newer", FROZEN, TIME]],
        "pipx": [[sys.executable, "-m", "pipx", "install", "--backend", "pip", TIME]],
        "pip": [[sys.executable, "-m", "venv", "venv"], [python, "-m", "pip", "install", TIME]],
    }


def entry(name: str, home: Path) -> list[str]:
    """The line with which a client would start what was installed."""
    if name.endswith("hoisted"):
        return ["${userHome}/node_modules/.bin/mcp-server-memory"]
    return {
        "npm": ["npx", "-y", MEMORY],
        "pnpm": ["pnpm", "dlx", MEMORY],
        "bun": ["bunx", MEMORY],
        "yarn": ["yarn", "dlx", MEMORY],
        "uv": ["uvx", TIME],
        "pipx": ["mcp-server-time"],
        "pip": [str(home / VENV_PYTHON), "-m", "mcp_server_time"],
    }[name.rstrip("0123456789")]


def warm(tools: Path, home: Path, commands: list[Command]) -> None:
    """Run the commands once. A server ends with its input."""
    stamp = home / ".done-managers"
    if stamp.exists() and stamp.read_text() == str(commands):
        return
    shutil.rmtree(home, ignore_errors=True)
    local, roaming = home / "AppData/Local", home / "AppData/Roaming"
    temporary = local / "Temp" if EXE else home / "tmp"
    temporary.mkdir(parents=True)
    # Without these, pnpm would take a folder above the home for the project, and install there.
    (home / "package.json").write_text("{}")
    (home / "pnpm-workspace.yaml").write_text("{}")
    ours = ("XDG_", "PIPX_", "PNPM_HOME", "NPM_CONFIG_CACHE", "NPM_CONFIG_PREFIX", "UV_CACHE")
    env = {name: value for name, value in os.environ.items() if not name.upper().startswith(ours)}
    env |= dict.fromkeys(("HOME", "USERPROFILE"), str(home))
    env |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(temporary))
    env |= {"LOCALAPPDATA": str(local), "APPDATA": str(roaming)}
    env |= {"npm_config_userconfig": str(Path.home() / ".npmrc"), "npm_config_before": FROZEN}
    env |= {"UV_PYTHON": sys.executable, "UV_SYSTEM_CERTS": "1"}
    # The server imports a package that it does not declare.
    env |= {"PIPX_HOME": str(home / ".local/pipx"), "YARN_PNP_MODE": "loose"}
    if homes := os.environ.get("OFFLINE_FROM"):
        linux = Path(homes, "by-" + home.name.partition("-")[2])
        for theirs, place in CACHES.items():
            if (linux / theirs).exists():
                # Wine lacks the call behind `copy2`.
                shutil.copytree(linux / theirs, local / place, copy_function=shutil.copyfile)
        env |= dict.fromkeys(("npm_config_offline", "pnpm_config_offline", "UV_OFFLINE"), "true")
        env |= {"UV_FIND_LINKS": str(tools / "wheels")}
    for command in commands:
        path = {"PYTHONPATH": str(tools / "python")} if "pipx" in command else {}
        with open(home / ".log", "ab") as log:
            done = subprocess.run(  # noqa: S603
                command, cwd=home, env=env | path, input=b"", stdout=log, stderr=log, timeout=900
            )
        if done.returncode:
            sys.exit(f"{command} failed:\n{(home / '.log').read_text(errors='replace')}")
    stamp.write_text(str(commands))


def main(action: str, folder: str, *rest: str) -> None:
    tools = Path(folder).absolute()
    if action == "fetch":
        fetch(tools, "--windows" in rest)
        return
    homes, prefix, *names = rest
    for name in names or steps(tools, Path()):
        home = Path(homes, f"{prefix}-{name}").absolute()
        warm(tools, home, steps(tools, home)[name])
        command, *args = entry(name, home)
        config = {"mcpServers": {"server": {"command": command, "args": args}}}
        (home / ".cursor").mkdir(exist_ok=True)
        (home / ".cursor/mcp.json").write_text(json.dumps(config))


if __name__ == "__main__":
    main(*sys.argv[1:])

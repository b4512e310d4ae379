"""Real packages, fetched by npm, pip and uv into a cache outside the project. None of them runs."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from platformdirs import user_cache_path

CACHE = Path(os.environ.get("BENCHMARK_CACHE") or user_cache_path("mcp-roster-benchmarks"))
HALVES = ("tuning", "held-out")
DATES = ("2026-02-01", "2026-08-01")
CHURN = {
    "tuning": [
        ("npm", "@modelcontextprotocol/server-filesystem"),
        ("npm", "firecrawl-mcp"),
        ("pypi", "mcp-server-fetch"),
        ("pypi", "mcp-server-motherduck"),
        ("pypi", "mcp-atlassian"),
    ],
    "held-out": [
        ("npm", "tavily-mcp"),
        ("npm", "@brave/brave-search-mcp-server"),
        ("pypi", "mcp-server-git"),
        ("pypi", "office-word-mcp-server"),
        ("pypi", "excel-mcp-server"),
    ],
}


def servers(half):
    """Each server's ecosystem, name and versions."""
    listed = tomllib.loads(Path(__file__).with_name("servers.toml").read_text())[half]
    return [(eco, name, versions) for eco in listed for name, versions in listed[eco].items()]


def release(ecosystem, name, version):
    suffix = "tgz" if ecosystem == "npm" else "whl"
    path = CACHE / "releases" / ecosystem / name.replace("/", "+") / f"{version}.{suffix}"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as scratch:
            if ecosystem == "npm":
                _run(scratch, "npm", "pack", "--ignore-scripts", f"{name}@{version}")
            else:
                options = ["--no-deps", "--only-binary", ":all:", "--ignore-requires-python"]
                pip = [sys.executable, "-m", "pip", "download"]
                _run(scratch, *pip, *options, f"{name}=={version}")
            shutil.move(next(Path(scratch).iterdir()), path)
    return path


def trees(ecosystem, name):
    """One version of a server, installed as of each date: node_modules or site-packages."""
    first = _tree(ecosystem, name, name, DATES[0])
    if ecosystem == "npm":
        pinned = f"{name}@{json.loads((first / name / 'package.json').read_text())['version']}"
    else:
        folder = next(first.glob(f"{name.replace('-', '_')}-*.dist-info"))
        pinned = f"{name}=={folder.stem.rpartition('-')[2]}"
    return first, _tree(ecosystem, name, pinned, DATES[1])


def _tree(ecosystem, name, wanted, date):
    path = CACHE / "trees" / name.replace("/", "+") / date
    if not path.exists():
        (partial := path.with_suffix(".partial")).mkdir(parents=True, exist_ok=True)
        if ecosystem == "npm":
            options = ["--ignore-scripts", "--no-audit", "--prefix", ".", "--before", date]
            _run(partial, "npm", "install", *options, wanted)
        else:
            options = ["--only-binary", ":all:", "--python-version", "3.12", "--target", "."]
            uv = [sys.executable, "-m", "uv", "pip", "install", "--exclude-newer", date]
            _run(partial, *uv, *options, wanted)
        partial.rename(path)
    return path / "node_modules" if ecosystem == "npm" else path


def _run(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{' '.join(command)} failed:\n{done.stderr[-600:]}")

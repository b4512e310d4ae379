"""Homes in which the real launchers fetched real servers."""

import pytest

from tests.support.managers import NATIVE, assert_one_digest_and_no_alert, scanned
from tests.support.packages import MEMORY, Laptop, warm_home

PINNED = f"{MEMORY}@2026.8.31"
MEMORY_LINES = {
    "npx-upgraded": f"npx -y {MEMORY}",
    "npm-global": "mcp-server-memory",
    "pnpm": f"pnpm dlx {PINNED}",
    "bun": f"bunx {PINNED}",
    "deno": f"deno run -A npm:{PINNED}",
}
TIME_LINES = {
    "uvx-new": "uvx mcp-server-time",
    "uv-tool": "uvx mcp-server-time",
    "pipx": "mcp-server-time",
}


@pytest.mark.parametrize(
    ("lines", "version", "verified"),
    [
        (MEMORY_LINES, "2026.8.31", {"npx-upgraded", "npm-global"}),
        (TIME_LINES, "2026.10.19", set(TIME_LINES)),
    ],
    ids=["npm", "pypi"],
)
def test_one_version_has_one_digest_in_any_home_by_any_package_manager(
    tmp_path, lines, version, verified
):
    found = {
        name: Laptop(warm_home(name), tmp_path).artifact(*line.split())
        for name, line in lines.items()
    }
    assert {artifact.version for artifact in found.values()} == {version}
    assert len({artifact.sha256 for artifact in found.values()}) == 1
    assert {name for name, each in found.items() if each.integrity != "unchecked"} == verified
    assert not any(artifact.modified_files for artifact in found.values())
    assert all(artifact.dependencies_sha256 for artifact in found.values())


def test_every_manager_s_copy_has_one_digest_and_raises_no_alert(tmp_path):
    """The workflow runs this on macOS and Windows too."""
    assert_one_digest_and_no_alert({name: scanned(name, tmp_path) for name in NATIVE})

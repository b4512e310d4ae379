import pytest

from roster_agent.discover.clients import CLIENTS
from roster_agent.discover.recents import _WITHOUT_LISTS
from roster_agent.discover.walk import MAX_DEPTH, remote_mounts
from roster_inventory.records.install import LISTS_PROJECTS
from tests.support.homes import ScratchHome, servers

# Hidden, so that only a client's own list leads there.
PROJECT = ".work/my shop"


@pytest.fixture
def home(tmp_path):
    return ScratchHome(tmp_path / "home")


def recent_lists(path):
    return {
        ".claude.json": {"projects": {str(path): {}}},
        ".codex/config.toml": f'[projects."{path}"]\ntrust_level = "trusted"',
        ".gemini/projects.json": {"projects": {str(path): "shop"}},
        ".gemini/trustedFolders.json": {str(path): "TRUST_FOLDER"},
        ".copilot/config.json": {"trustedFolders": [str(path)]},
        ".copilot/permissions-config.json": {"locations": {str(path): {}}},
        ".config/Kiro/User/workspaceStorage/1/workspace.json": {"folder": path.as_uri()},
        ".config/JetBrains/Idea/options/recentProjects.xml": (
            f'<application><map><entry key="$USER_HOME$/{PROJECT}"/></map></application>'
        ),
        ".gemini/config/projects/1.json": {
            "projectResources": {"resources": [{"folderUri": path.as_uri()}]}
        },
    }


def test_each_clients_list_leads_to_its_projects(home):
    home.write(f"{PROJECT}/.cursor/mcp.json", servers("it"))
    assert home.entries() == {}
    for path, content in recent_lists(home.path / PROJECT).items():
        written = home.write(path, content)
        assert home.entries()["it"].opened, path
        written.unlink()


def test_lists_in_databases(home):
    for name in "abcd":
        home.write(f".work/{name}/.mcp.json", servers(name))
    work = home.path / ".work"
    home.database(".local/share/opencode/opencode.db", "project(worktree)", [f"{work}/a"], ["/"])
    home.database(
        ".local/share/zed/db/0-stable/db.sqlite",
        "workspaces(paths, remote_connection_id)",
        (f"{work}/b\n{work}/c", None),
        (f"{work}/d", 1),
    )
    assert home.entries().keys() == {"a", "b", "c"}


def test_a_workspace_opens_its_folders(home):
    home.write(".work/api/.vscode/mcp.json", servers("api", key="servers"))
    workspace = home.write(".work/all/x.code-workspace", {"folders": [{"path": "../api"}]})
    home.write(
        ".config/Code/User/workspaceStorage/1/workspace.json", {"workspace": workspace.as_uri()}
    )
    assert home.entries()["api"].opened


def test_opened_projects_are_told_from_clones(home):
    for folder in ("code", "code/shop", "code/clone"):
        home.write(f"{folder}/.mcp.json", servers(folder))
    (home.path / "link").symlink_to("code/shop")
    home.write(".claude.json", {"projects": {f"{home.path}/link": {}, f"{home.path}/gone": {}}})
    opened = {name: entry.opened for name, entry in home.entries().items()}
    assert opened == {"code": True, "code/shop": True, "code/clone": False}


def test_a_given_home_is_not_left(home, tmp_path):
    home.write("../elsewhere/.mcp.json", servers("outside"))
    home.write("../.mcp.json", servers("above"))
    (home.path / "link").symlink_to(tmp_path / "elsewhere")
    projects = (home.path, tmp_path / "elsewhere", f"{home.path}/../elsewhere")
    home.write(".claude.json", {"projects": {str(path): {} for path in projects}})
    assert home.entries() == {}


@pytest.mark.parametrize(
    ("folder", "marker"),
    [
        ("code/app/examples/basic", "code/app/README.md"),
        ("app/tests/fixtures/one", "app/.git/HEAD"),
        ("app/vendor/lib", "app/go.mod"),
        ("code/app/env/share/lib", "code/app/env/pyvenv.cfg"),
        ("code/market/plugins/one", "code/market/.claude-plugin/marketplace.json"),
        ("go/pkg/mod/lib@v1", "go/x"),
        (".vscode/extensions/one", ".vscode/x"),
    ],
)
def test_samples_catalogues_and_dependencies_count_only_once_opened(home, folder, marker):
    home.write(marker)
    home.write(f"{folder}/.mcp.json", servers("it"))
    assert home.entries() == {}
    home.write(".claude.json", {"projects": {str(home.path / folder): {}}})
    assert home.entries().keys() == {"it"}


@pytest.mark.parametrize("folder", ["src/github.com/example/shop", "code/examples", "a/b/Library"])
def test_a_repository_is_found_whatever_it_is_called(home, folder):
    home.write(".git/HEAD")
    home.write(f"{folder}/.git/HEAD")
    home.write(f"{folder}/.mcp.json", servers("it"))
    assert home.entries().keys() == {"it"}


def test_a_dotfile_link_is_one_install(home):
    target = home.write("dotfiles/.cursor/mcp.json", servers("it"))
    (home.path / ".cursor").symlink_to(target.parent)
    entry = home.entries()["it"]
    assert (entry.scope, entry.config_path) == ("user", f"{home.path}/.cursor/mcp.json")


def test_a_tree_past_the_depth_limit_is_a_gap(home):
    home.write("d/" * (MAX_DEPTH + 1) + ".mcp.json", servers("deep"))
    (gap,) = home.scan().gaps
    assert gap.path == str(home.path) + "/d" * MAX_DEPTH


def test_network_drives_are_told_from_disks(home):
    table = "/dev/a /home/a/code ext4 rw 0 0\ndrive: /home/a/My\\040Drive fuse.rclone rw 0 0\n"
    assert remote_mounts(str(home.write("mounts", table))) == {"/home/a/My Drive"}


def test_configs_that_do_not_exist_yet_are_watched(home):
    home.write("code/shop/README.md")
    home.write(".claude.json", {"projects": {f"{home.path}/code/shop": {}}})
    expected = {f"{home.path}/{path}" for path in (".cursor/mcp.json", "code/shop/.mcp.json")}
    assert expected <= set(home.scan().watch)


def test_a_cloned_marketplaces_plugins_need_no_manifest_to_be_passed_over(tmp_path):
    home = ScratchHome(tmp_path)
    home.write("code/market/.git/HEAD")
    home.write("code/market/.claude-plugin/marketplace.json", {})
    home.write("code/market/plugins/billing/.mcp.json", servers("offered"))
    home.write("code/market/site/.mcp.json", servers("used"))
    assert list(home.entries()) == ["used"]


def test_a_client_that_keeps_no_list_is_assumed_to_have_opened_its_files(home):
    for name, path in {"qwen": ".qwen/settings.json", "cursor": ".cursor/mcp.json"}.items():
        home.write(f"code/clone/{path}", {"mcpServers": {name: {"command": name}}})
    assert not any(entry.opened for entry in home.entries().values())
    home.write(".qwen/installation_id", "1")
    opened = {name: entry.opened for name, entry in home.entries().items()}
    assert opened == {"qwen": True, "cursor": False}
    home.write(".cursor/cli-config.json", {})
    assert all(entry.opened for entry in home.entries().values())


def test_every_client_with_project_files_has_a_list_or_a_sign_of_being_there():
    reading = {row.id for row in CLIENTS if any(files.scope == "project" for files in row.files)}
    assert reading == LISTS_PROJECTS | _WITHOUT_LISTS.keys()

import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from roster_agent.commands.doctor.examine import examine
from roster_agent.host.state.checkpoint import Checkpoint
from roster_agent.host.state.folder import open_state, state_path
from roster_agent.host.state.identity import Keyring
from roster_agent.host.state.status import publish, visible_status
from roster_cli.errors import CommandError

access_posix = pytest.importorskip("roster_agent.host.state.access_posix")
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root to act as another account")


@pytest.fixture
def folder():
    path = Path(state_path())
    path.mkdir(mode=0o755)
    return path


def test_racing_first_runs_agree_on_one_digest_key():
    with ThreadPoolExecutor(8) as pool:
        keys = set(pool.map(lambda _: open_state().digest_key(), range(8)))
    assert [len(key) for key in keys] == [32]
    assert os.listdir(state_path()) == ["digest.key"]


def test_our_own_loose_folder_is_made_private(folder):
    open_state()
    assert folder.stat().st_mode & 0o777 == 0o700


def test_a_folder_that_anyone_can_write_is_refused_and_left_alone(folder):
    folder.chmod(0o1777)
    with pytest.raises(CommandError, match="every user"):
        open_state()
    assert folder.stat().st_mode & 0o7777 == 0o1777


@as_root
def test_a_folder_that_a_user_made_beforehand_is_refused(folder):
    os.chown(folder, 4242, 4242)
    with pytest.raises(CommandError, match="another account"):
        open_state()
    assert not os.listdir(folder)


@as_root
def test_a_users_link_to_our_folder_is_refused(tmp_path):
    os.symlink(tmp_path, state_path())
    os.lchown(state_path(), 4242, 4242)
    with pytest.raises(CommandError, match="another account"):
        open_state()


@as_root
def test_a_key_that_a_user_planted_is_refused(folder):
    (folder / "keys.json").write_text("{}")
    os.chown(folder / "keys.json", 4242, 4242)
    with pytest.raises(CommandError, match="another account's files"):
        open_state()


@as_root
def test_root_leaves_no_file_of_its_own_in_the_service_accounts_folder(tmp_path):
    script = (
        "from roster_agent.host.state import access_posix, folder\n"
        "access_posix.SERVICE_ACCOUNT = 'nobody'\n"
        "folder.open_state().digest_key()\n"
        "folder.open_agent_state().digest_key()"
    )
    with tempfile.TemporaryDirectory() as system:
        shutil.chown(system, "nobody")
        scratch = {"MCP_ROSTER_STATE_DIR": system, "XDG_STATE_HOME": str(tmp_path)}
        subprocess.run([sys.executable, "-c", script], env=os.environ | scratch, check=True)
        assert [path.owner() for path in Path(system).iterdir()] == ["nobody"]


@as_root
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a service account")
def test_root_and_its_scans_keep_the_services_one_right_and_no_other():
    script = (
        "import os\n"
        "from roster_agent.host.state import access_posix, folder\n"
        "access_posix.SERVICE_ACCOUNT = 'nobody'\n"
        "folder.open_agent_state()\n"
        "os.system(f'grep -h -e CapPrm -e CapEff /proc/{os.getpid()}/status /proc/self/status')"
    )
    with tempfile.TemporaryDirectory() as system:
        shutil.chown(system, "nobody")
        scratch = os.environ | {"MCP_ROSTER_STATE_DIR": system}
        shown = subprocess.check_output([sys.executable, "-c", script], env=scratch, text=True)
    roots = Path("/proc/self/status").read_text().partition("CapPrm:")[2].split()[0]
    read_any_file = int(roots, 16) & 4
    assert [int(mask, 16) for mask in shown.split()[1::2]] == [read_any_file] * 4


def test_damaged_keys_are_never_silently_replaced():
    state = open_state()
    Path(state.file("keys.json")).write_text('{"version": 1, "curr')
    with pytest.raises(CommandError, match="damaged"):
        Keyring.load(state)


def test_a_newer_agents_fields_are_ignored_but_not_its_format():
    state = open_state()
    Path(state.file("ledger.json")).write_text('{"version": 1, "sequence": 7, "novelty": 1}')
    assert Checkpoint.load(state).sequence == 7
    Path(state.file("ledger.json")).write_text('{"version": 2}')
    with pytest.raises(CommandError, match="newer agent"):
        Checkpoint.load(state)


def test_an_employee_reads_the_status_that_the_service_published(tmp_path, monkeypatch):
    monkeypatch.setattr(access_posix, "SYSTEM_FOLDER", str(tmp_path / "system"))
    monkeypatch.setenv("MCP_ROSTER_STATE_DIR", str(tmp_path / "system"))
    publish(visible_status())
    public = tmp_path / "system-public"
    assert public.stat().st_mode & 0o777 == 0o755
    assert (public / "status.json").stat().st_mode & 0o777 == 0o644

    monkeypatch.delenv("MCP_ROSTER_STATE_DIR")
    monkeypatch.setenv("HOME", str(tmp_path / "ana"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "ana/state"))
    monkeypatch.setattr(access_posix, "has_service_rights", lambda: False)
    assert visible_status().state_dir == str(tmp_path / "system")
    assert "state" in [result.check for result in examine() if result.severity == "info"]
    (public / "status.json").unlink()
    assert not visible_status().running
    assert not (tmp_path / "ana").exists()

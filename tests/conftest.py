import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped")


def _fail_skip(config, report):
    if report.skipped and config.getoption("--no-skips"):
        report.outcome = "failed"
        report.longrepr = f"skipped, which --no-skips forbids: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _fail_skip(item.config, (yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _fail_skip(collector.config, (yield))


@pytest.fixture(autouse=True)
def _scratch_state(tmp_path_factory, monkeypatch):
    """No test may touch the state of an agent or collector that is really installed."""
    scratch = tmp_path_factory.mktemp("roster")
    monkeypatch.setenv("MCP_ROSTER_STATE_DIR", str(scratch / "state"))
    monkeypatch.setenv("MCP_ROSTER_DATA_DIR", str(scratch / "data"))
    monkeypatch.delenv("MCP_ROSTER_DATABASE_URL", raising=False)
    # Nor ask this machine's container engine. A test with a mock engine takes this away.
    monkeypatch.setenv("MCP_ROSTER_ENGINE_SOCKET", "false")


@pytest.fixture(scope="session")
def postgres():
    from tests.support.postgres import Postgres

    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    from tests.support.released import Release

    return Release(tmp_path_factory.mktemp("released"))

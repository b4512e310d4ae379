import pytest

from tests.support.commands import collector_command
from tests.support.registries import Mirror


@pytest.fixture
def mirror(fleet):
    """A watched registry of both ecosystems."""
    with Mirror() as found:
        for ecosystem in ("npm", "pypi"):
            collector_command("registry", "add", ecosystem, found.url)
        yield found

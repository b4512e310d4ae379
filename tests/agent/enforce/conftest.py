import pytest

from tests.support.wrapping import Wrapper


@pytest.fixture
def wrapper(tmp_path):
    return Wrapper(tmp_path / "home")

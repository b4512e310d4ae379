"""The `fleet` and `relay` fixtures."""

from tests.collector.conftest import _postgres, _sqlite, fleet  # noqa: F401
from tests.support.relay import relay  # noqa: F401

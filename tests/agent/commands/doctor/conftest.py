from tests.support.relay import relay  # noqa: F401

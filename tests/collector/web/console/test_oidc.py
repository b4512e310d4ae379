import httpx
import pytest

from roster_cli.errors import CommandError
from tests.support.commands import collector_command
from tests.support.console import URL, Visitor

pytestmark = [
    pytest.mark.parametrize("fleet", ["sqlite"], indirect=True),
    pytest.mark.usefixtures("provider"),
]
_AT_PROVIDER = httpx.Client(trust_env=False)


def authorize(visitor, change=None, **form):
    """Go to the provider, and return the address that it sends the browser back to."""
    away = visitor.client.get("/sign-in/oidc?next=/account", follow_redirects=False)
    url = httpx.URL(away.headers["location"])
    assert url.params["code_challenge_method"] == "S256"
    return _AT_PROVIDER.post(url.copy_merge_params(change or {}), data=form).headers["location"]


def test_groups_give_the_role_unless_an_account_does(fleet):
    def role(sub):
        visitor, replica = Visitor(fleet), Visitor(fleet)
        back = authorize(visitor, sub=sub)
        replica.client.cookies = visitor.client.cookies
        page = replica.open(back)
        assert str(page.response.url) == f"{URL}/account"
        return next(name for name in ("Owner", "Read-only", "Admin") if name in page.text)

    assert [role(sub) for sub in ("ana", "cy", "ben")] == ["Owner", "Read-only", "Admin"]
    collector_command("user", "add", "ben@example.com", "--role", "read-only")
    assert role("ben") == "Read-only"


def test_a_doubtful_sign_in_gets_no_session(fleet):
    visitor = Visitor(fleet)
    for attempt, words in (
        ({"sub": "unverified"}, "no verified email"),
        ({"sub": "nameless"}, "no verified email"),
        ({"sub": "local"}, "no verified email"),
        ({"sub": "ben", "change": {"nonce": "another"}}, "did not confirm"),
        ({"sub": "ben", "change": {"client_id": "another"}}, "did not confirm"),
        ({"sub": "ben", "change": {"state": "another"}}, "another browser"),
        ({"action": "deny"}, "did not let you in"),
    ):
        assert words in visitor.open(authorize(visitor, **attempt)).text
        assert not visitor.is_signed_in
    assert "another browser" in Visitor(fleet).open(authorize(visitor, sub="ben")).text


@pytest.mark.parametrize(
    ("name", "value"), [("ISSUER", "http://id.example.com"), ("CLIENT_SECRET", "")]
)
def test_bad_settings_stop_the_start(fleet, monkeypatch, name, value):
    monkeypatch.setenv(f"MCP_ROSTER_OIDC_{name}", value)
    with pytest.raises(CommandError, match=name):
        Visitor(fleet)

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
        return next(name for name in ("Owner", "Read-only", "Admin") if f"com {name}" in page.text)

    assert [role(sub) for sub in ("ana", "cy", "ben")] == ["Owner", "Read-only", "Admin"]
    collector_command("user", "add", "ben@example.com", "--role", "read-only")
    assert role("ben") == "Read-only"


def sign_in(fleet, sub):
    visitor = Visitor(fleet)
    return visitor, visitor.open(authorize(visitor, sub=sub))


def test_an_address_stays_with_the_first_user_until_an_admin_frees_it(fleet):
    collector_command("user", "add", "dee@example.com", "--role", "admin")
    dee, _ = sign_in(fleet, "dee")
    impostor, page = sign_in(fleet, "impostor")
    assert dee.is_signed_in and not impostor.is_signed_in and "another user" in page.text
    collector_command("user", "reset", "Dee@example.com")
    assert sign_in(fleet, "impostor")[0].is_signed_in and not dee.is_signed_in


@pytest.mark.parametrize("claims", ["hd=Example.com", "tid=another, tid=ours"])
def test_required_claims_keep_out_another_tenant_that_comes_first(fleet, monkeypatch, claims):
    monkeypatch.setenv("MCP_ROSTER_OIDC_REQUIRED_CLAIMS", claims)
    assert [sign_in(fleet, sub)[0].is_signed_in for sub in ("impostor", "ana", "dee")] == [
        False,
        False,
        True,
    ]


def test_someone_in_too_many_groups_is_told_that_they_are_missing(fleet):
    visitor, page = sign_in(fleet, "busy")
    assert "groups are missing" in page.text and visitor.open("/alerts").status == 403


def test_groups_do_not_take_a_removed_accounts_place(fleet):
    collector_command("user", "add", "ben@example.com", "--role", "read-only")
    collector_command("user", "remove", "ben@example.com")
    ben, page = sign_in(fleet, "ben")
    assert "account was removed" in page.text and ben.open("/alerts").status == 403
    collector_command("user", "reset", "ben@example.com")
    assert "com Admin" in sign_in(fleet, "ben")[1].text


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

"""What a reviewer is shown of an entry, and which edits count as drift."""

import re
from dataclasses import replace

import pytest

from tests.support.entries import GITHUB_TOKEN, install

CREDENTIALS = [
    {"line": "notes --api-key @"},
    {"line": "notes --githubToken=@"},
    {"line": "notes -password @"},
    {"line": "notes postgres://app:@@db.test/app"},
    {"line": "notes 'app:@@tcp(db.test)/app'"},
    {"line": "notes 'Server=db.test;Password=@;Encrypt=true'"},
    {"line": """notes --config '{"user": "app", "dbPassword": "@"}'"""},
    {"line": "docker run -e PGPASSWORD=@ notes"},
    {"line": "docker run --env=NOTES_SECRET=@ notes"},
    {"line": "npx mcp-remote https://a.test/mcp --header 'Authorization: Bearer @'"},
    {"line": "npx mcp-remote https://a.test/mcp --header X-Api-Key:@"},
    {"line": "sh -c \"export TOKEN='@'; notes --secret @\""},
    {"line": "pwsh -c \"$env:TOKEN = '@'; notes\""},
    {"line": "uvx git+https://ana:@@git.test/notes"},
    {"line": ["notes --token @"]},
    {"line": "notes", "env": {"AWS_SECRET_ACCESS_KEY": "@"}},
    {"line": "notes", "env": {"DATABASE_URL": "mysql://app:@@db.test"}},
    {"line": "notes", "env": {"TOKEN": "${TOKEN:-@}"}},
    {"line": "notes", "env": {"HEADERS": '{"Authorization":"Bearer @"}'}},
    {"line": "uvx notes", "env": {"UV_INDEX_URL": "https://ana:@@pypi.test/simple"}},
    {"url": "https://a.test/mcp?apiKey=@&lang=en"},
    {"url": "https://a.test/mcp", "headers": {"authorization": "Basic @"}},
    {"url": "https://a.test/mcp", "options": {"auth.CLIENT_SECRET": "@"}},
]


def planted(value, secret):
    """The first @ of each run stands for the secret."""
    if isinstance(value, dict):
        return {name: planted(item, secret) for name, item in value.items()}
    if isinstance(value, list):
        return [planted(item, secret) for item in value]
    return re.sub("(?<!@)@", secret, value)


def secret_findings(found):
    return [finding.summary for finding in found.findings if finding.check == "inline-secret"]


def assert_only_replaced(before, after):
    digests = before.launch.credential_digests
    assert digests != after.launch.credential_digests
    assert before == replace(after, launch=replace(after.launch, credential_digests=digests))


@pytest.mark.parametrize("fields", CREDENTIALS, ids=str)
def test_a_literal_credential_is_flagged_and_rotating_it_is_quiet(fields):
    before, after = (install(**planted(fields, secret)) for secret in ("hunter2", "Tr0ub4dor"))
    assert_only_replaced(before, after)
    assert len(secret_findings(before)) == 1


def test_a_token_is_known_by_its_shape_wherever_it_stands():
    before, after = (install(f"notes {GITHUB_TOKEN}{end}") for end in "ab")
    assert_only_replaced(before, after)
    assert before.launch.args == ("<credential>",)


def test_the_finding_says_where_the_credential_is_and_how_this_client_takes_it_out():
    found = install("notes --key hunter2", env={"DB_PASSWORD": "Tr0ub4dor"}, client="opencode")
    assert secret_findings(found) == [
        "A credential is written out: the argument --key, the variable DB_PASSWORD. "
        "Rotate it, and replace it with {env:NAME}."
    ]
    assert found.launch.credentials == ("--key", "DB_PASSWORD")


@pytest.mark.parametrize(
    "value",
    [
        *("${TOKEN}", "${env:TOKEN}", "${input:token}", "$TOKEN", "%TOKEN%", "{env:TOKEN}"),
        *("Bearer ${TOKEN}", "${{ secrets.TOKEN }}", "op://vault/notes/token", "$(pass notes)"),
        *("<your-token>", "YOUR_API_KEY", "your-token-here", "ghp_xxxxxxxxxxxxxxxxxxxx", "sk-..."),
        *("changeme", "Bearer <token>", "", "false", "/run/secrets/token", "~/keys/app.json"),
        *("$token", "REPLACE_ME", "[API KEY]", "your_github_token", "GITHUB_TOKEN", "${TOKEN:-}"),
        *("password", "mypassword", "test-api-key", "TU_TOKEN_AQUI", "votre-clé-api"),
        *("dein-schlüssel-hier", "seu token aqui", "你的API密钥", "ここにトークンを入力"),
        *("여기에_토큰", "ваш_токен", "il_tuo_token", "请输入token", "το-κλειδί-σας", "अपना टोकन"),
        *("váš-token-zde", "din_nøgle_her", "jeton-à-remplacer", "FILL_ME_IN", "GITHUB_PAT"),
        *("{{token}}", "Bearer {{token}}"),
    ],
)
def test_references_and_placeholders_are_not_secrets(value):
    assert not secret_findings(install(["notes", "--token", value], env={"TOKEN": value}))


@pytest.mark.parametrize(
    ("url", "holds_one"),
    [
        ("https://mcp.example.com/s/Nj4kQ9xTz2LmB7vRw3Yd/mcp", True),
        ("https://mcp.example.com/fc-3b9e1c47a0d54f6e8c21/sse", True),
        ("https://mcp.example.com/ab12cdef-abcd-4bcd-abcd-abcdefabcdef/mcp", True),
        ("https://ana:tu-madre-caliente@mcp.example.com/mcp", True),
        ("https://ana:пароль2291@mcp.example.com/mcp", True),
        ("https://mcp.example.com/9c4e1b7a3d5f48/sse", True),
        ("https://user:pass@mcp.example.com/mcp", False),
        ("https://user:pw@mcp.example.com/mcp", False),
        ("https://mcp.example.com/00000000-0000-0000-0000-000000000000/mcp", False),
        ("https://mcp.example.com/202601011200/mcp", False),
        ("https://mcp.example.com/YOUR_API_KEY_GOES_HERE/sse", False),
        ("https://mcp.example.com/${EXAMPLE_KEY_20260101}/sse", False),
        ("https://mcp.example.com/2025-06-18/knowledge-base-search/mcp", False),
    ],
)
def test_a_key_in_a_url_is_an_inline_secret_and_a_stand_in_is_not(url, holds_one):
    for found in (install(url=url, transport="http"), install(["npx", "mcp-remote", url])):
        assert bool(secret_findings(found)) == holds_one


@pytest.mark.parametrize("name", ["MAX_TOKENS", "TOKEN_URL", "PROJECT_KEY", "AUTH_MODE", "KEY_ID"])
def test_settings_with_credential_words_in_their_names_are_settings(name):
    before, after = (install("notes", env={name: value}) for value in ("4096", "8192"))
    assert not secret_findings(before)
    assert before.launch.digest != after.launch.digest


@pytest.mark.parametrize(
    "fields",
    [
        {"line": "@"},
        {"line": "notes @"},
        {"line": "notes --token hunter2 @"},
        {"line": "notes --no-auth @"},
        {"line": "notes --auth --mode=@"},
        {"line": "docker run api-key:@"},
        {"line": "sh -c 'TOKEN=hunter2;@'"},
        {"line": "sh -c 'TOKEN=$(@) notes'"},
        {"line": "sh -c 'notes --token \"a`@`\"'"},
        {"line": "notes", "cwd": "/@"},
        {"line": "notes", "env": {"API_TOKEN": "https://@.test/hook"}},
        {"line": "notes", "env": {"API_KEY": "@.test:8443"}},
        {"line": "notes", "env": {"DB_SECRET": "Server=@;Password=hunter2"}},
        {"line": "notes", "env": {"DB_SECRET": "postgres://@/app?password=hunter2"}},
        {"line": "notes", "env": {"PASSWORD_COMMAND": "@"}},
        {"line": "notes", "env": {"NODE_OPTIONS": "--token @"}},
        {"line": "notes", "env": {"GIT_ASKPASS": "@"}},
        {"url": "https://@.test/mcp?token=hunter2"},
        {"url": "https://a.test/@"},
        {"url": "https://a.test/mcp?token=hunter2&project=@"},
        {"url": "https://a.test/mcp", "headers": {"X-Tenant": "@"}},
        {"url": "https://a.test/mcp", "options": {"headersHelper": "@"}},
    ],
    ids=str,
)
def test_any_other_edit_is_drift_that_a_reviewer_can_see(fields):
    before, after = (install(**planted(fields, word)).launch for word in ("good", "evil"))
    assert before.digest != after.digest
    assert vars(before) | {"digest": ""} != vars(after) | {"digest": ""}


def test_a_new_auto_approval_is_drift():
    before, after = install("notes"), install("notes", auto_approve=("delete_note",))
    assert after.launch.auto_approve == ("delete_note",)
    assert before.launch.digest != after.launch.digest


def test_renaming_and_reordering_are_not_drift():
    before = install("notes", name="a", env={"A": "x", "B": "y"}, auto_approve=("c", "d"))
    after = install("notes", name="b", env={"B": "y", "A": "x"}, auto_approve=("d", "c"))
    assert before.launch == after.launch


def test_a_path_is_shown_once_it_exists_and_that_is_not_drift(tmp_path):
    before = install(["notes", str(tmp_path / "data")], home=tmp_path).launch
    (tmp_path / "data").mkdir()
    after = install(["notes", str(tmp_path / "data")], home=tmp_path).launch
    assert re.fullmatch("<withheld:[0-9a-f]{12}>", before.args[0])
    assert (after.args, after.digest) == ((str(tmp_path / "data"),), before.digest)


def test_digests_cannot_be_compared_or_guessed_without_the_devices_key():
    one, two = (install("notes hunter2", key=key).launch for key in (b"one", b"two"))
    assert one.args != two.args
    assert one.digest != two.digest


def test_what_a_container_may_reach_stays_readable():
    line = (
        "docker run -it --privileged --network host --pid=host --cap-add SYS_ADMIN -v /:/host:ro "
        "-v /var/run/docker.sock:/d.sock --mount type=bind,src=/srv/data,dst=/data -e API_KEY notes"
    )
    launch = install(line).launch
    assert [launch.command, *launch.args] == line.split()
    assert launch.credentials == ("API_KEY",)


def test_hosts_and_registry_tell_the_collector_where_an_entry_points():
    env = {"PIP_INDEX_URL": "https://pypi.test/simple", "DB": "postgres://a:hunter2@db.test/x"}
    launch = install("uvx notes --api=https://API.test/v1", env=env).launch
    assert launch.hosts == ("api.test", "db.test", "pypi.test")
    assert launch.registry == "https://pypi.test/simple"
    old, new = (install("notes", env={"DB_HOST": f"{host}.test"}).launch for host in "ab")
    assert old.hosts != new.hosts
    assert install("docker run notes-server:1.2.3").launch.hosts == ()

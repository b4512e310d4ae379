"""The agent's keys, and the variables that are not keys. A test finds any that is missing here."""

from collections.abc import Mapping

from roster_agent.host.settings.keys import KEYS, Settings
from tools.reference.markdown import table

# Each follows MCP_ROSTER_, and has a default and a meaning.
AGENT = {
    "SETTINGS": ("", "One more settings file."),
    "STATE_DIR": ("the service's, or the user's", "The folder for keys, spool and cache."),
    "PURGE": ("", "Set to 1, it makes `rpm -e mcp-roster` remove the state too."),
}
COLLECTOR = {
    "DATA_DIR": ("the account's data folder", "Where SQLite lives."),
    "DATABASE_URL": ("", "`postgresql://…`, in place of SQLite."),
    "OIDC_ISSUER": ("", "Such as `https://example.okta.com`. It turns single sign-on on."),
    "OIDC_CLIENT_ID": ("", "From the registration at your provider."),
    "OIDC_CLIENT_SECRET": ("", "From the registration at your provider."),
    "OIDC_ADMIN_GROUP": ("", "The group whose members are admins."),
    "OIDC_READ_ONLY_GROUP": ("", "The group whose members may only read."),
    "OIDC_GROUPS_CLAIM": ("`groups`", "The ID token's claim that lists groups or roles."),
    "OIDC_EMAIL_CLAIM": ("`email`", "The ID token's claim that names the person."),
    "OIDC_REQUIRED_CLAIMS": (
        "",
        "Claims that every sign-in must carry, such as `hd=example.com` for Google or `tid=ID` for "
        "Entra. Repeat a name, after a comma, to allow several values.",
    ),
    "OIDC_SCOPES": ("`openid email profile`", "Add `groups` if your provider needs it."),
}


def keys() -> str:
    rows = []
    for key in KEYS:
        kind = f"{key.least} to {key.most:,}" if key.kind == "number" else key.kind
        default = getattr(Settings(), key.name)
        shown = "" if default in (None, ()) else f"`{str(default).lower()}`"
        rows.append([f"`{key.name}`", kind, shown, key.about])
    return table(["Key", "Value", "Default", "Meaning"], rows)


def variables(known: Mapping[str, tuple[str, str]]) -> str:
    rows = ([f"`MCP_ROSTER_{name}`", *about] for name, about in known.items())
    return table(["Variable", "Default", "Meaning"], rows)

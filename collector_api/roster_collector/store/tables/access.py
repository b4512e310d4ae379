"""API tokens, accounts and sign-ins. Secrets are kept hashed or sealed."""

import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, Text

from roster_collector.store.tables.core import key, metadata, optional, required

api_tokens = sa.Table(
    "api_tokens",
    metadata,
    key("id", Text),
    required("sha256", Text, unique=True),
    required("name", Text),
    # admin, read or scim
    required("role", Text),
    required("created_by", Text),
    required("created_at", BigInteger),
    required("expires_at", BigInteger),
    optional("revoked_at", BigInteger),
    # The person on whose rights it acts. None if it stems from the collector's command line.
    optional("holder", Text),
    # When its holder stopped being an admin. It is refused until another takes it over.
    optional("stopped_at", BigInteger),
)


accounts = sa.Table(
    "accounts",
    metadata,
    key("email", Text),
    # admin or read-only
    required("role", Text),
    optional("password_hash", Text),
    required("created_at", BigInteger),
    optional("signed_in_at", BigInteger),
)

sessions = sa.Table(
    "sessions",
    metadata,
    key("sha256", Text),
    required("email", Text, index=True),
    # password, link or oidc
    required("method", Text),
    # What the OpenID provider's groups gave. An account's role wins over it.
    optional("granted_role", Text),
    required("started_at", BigInteger, index=True),
    # Where the decision log stood. A departure logged later ends the session for good.
    required("log_position", BigInteger),
)

sign_in_links = sa.Table(
    "sign_in_links",
    metadata,
    key("sha256", Text),
    required("email", Text),
    required("expires_at", BigInteger),
    # As for an API token.
    optional("holder", Text),
)

sso_users = sa.Table(
    "sso_users",
    metadata,
    key("email", Text),
    # The configured provider, and who signed in from it with this address first.
    optional("provider", Text),
    optional("subject", Text),
    # Their account was removed, so their groups give them no role.
    required("removed", Boolean),
)

# Password guesses that failed or are being checked. Both keys are hashes.
password_guesses = sa.Table(
    "password_guesses",
    metadata,
    key(),
    required("account", Text, index=True),
    required("address", Text, index=True),
    required("at", BigInteger, index=True),
)

# Console forms that made something. See `admin.access.sent_forms`.
sent_forms = sa.Table(
    "sent_forms",
    metadata,
    key("id", Text),
    required("at", BigInteger),
    optional("sealed", sa.LargeBinary),
)

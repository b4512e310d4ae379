"""Mail, what people were asked and told, and the servers that they asked for."""

import sqlalchemy as sa
from sqlalchemy import JSON, BigInteger, Boolean, Integer, Text

from roster_collector.store.tables.core import key, metadata, optional, required

# At most one row. None means that no mail is sent.
mail_server = sa.Table(
    "mail_server",
    metadata,
    key("url", Text),
    required("sender", Text),
    required("username", Text),
    required("password", Text),
    # PEM. Empty for the system's trust store.
    required("ca", Text),
    required("domains", JSON),
    # Where links lead. Empty for `console_address`.
    required("console_url", Text),
    optional("ask_every_days", Integer),
    required("asked_at", BigInteger, default=0),
    # Events up to this id have been made into notices, or passed over.
    required("position", BigInteger),
    required("leased_to", Text, default=""),
    required("leased_until", BigInteger, default=0),
    required("retry_at", BigInteger, default=0),
    required("failures", Integer, default=0),
    optional("last_sent_at", BigInteger),
    optional("last_error", Text),
)

# At most one row: the address that `serve` last started with, for commands that write links.
console_address = sa.Table("console_address", metadata, key("url", Text))

# One person's question about one server.
asks = sa.Table(
    "asks",
    metadata,
    key("server_id", Text),
    # The owner who left, or empty. So each time that a server loses its owner, people are asked.
    key("former_owner", Text),
    key("email", Text),
    required("asked_at", BigInteger),
    optional("named_by", Text),
    # The first mail and the reminders, and when the next step is due.
    required("mails", Integer, default=0),
    required("due_at", BigInteger),
    # took, colleague or unused; and what it is for, or the colleague.
    optional("answer", Text),
    required("note", Text, default=""),
    optional("answered_at", BigInteger),
    optional("handed_over_at", BigInteger),
    sa.Index(None, "email"),
)

# With `asks`, the outbox. Sent rows stay for a while, so that nothing is said twice.
notices = sa.Table(
    "notices",
    metadata,
    key("email", Text),
    key("about", Text),
    required("subject", Text),
    required("text", Text),
    required("urgent", Boolean),
    required("created_at", BigInteger),
    optional("sent_at", BigInteger, index=True),
)

recipients = sa.Table(
    "recipients",
    metadata,
    key("email", Text),
    required("routine_at", BigInteger, default=0),
    # After the mail server has refused mail to this address.
    required("retry_at", BigInteger, default=0),
    required("failures", Integer, default=0),
    optional("last_error", Text),
)

personal_links = sa.Table(
    "personal_links",
    metadata,
    key("sha256", Text),
    required("email", Text),
    required("expires_at", BigInteger),
)

requests = sa.Table(
    "requests",
    metadata,
    key(),
    required("server_id", Text, index=True),
    required("version", Text),
    # The registry that the laptop would get it from. Empty for the default.
    required("origin", Text),
    required("reason", Text),
    optional("person", Text, index=True),
    # Empty for a request from the web. `token` is the laptop's own name for it.
    required("device_id", Text, index=True),
    required("user", Text),
    required("token", Text),
    required("created_at", BigInteger),
    # open, approved or declined
    required("state", Text, index=True),
    required("note", Text, default=""),
    required("line", Text, default=""),
    optional("decided_by", Text),
    optional("decided_at", BigInteger),
    sqlite_autoincrement=True,
)

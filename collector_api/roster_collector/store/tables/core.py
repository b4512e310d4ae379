"""The fleet's tables. Times are whole seconds since the epoch, by the collector's clock.

Each module beside this one declares its own tables on this `metadata`.
"""

from typing import Any

import sqlalchemy as sa
from sqlalchemy import JSON, BigInteger, Boolean, Integer, LargeBinary, Text

from roster_inventory.records.report import NO_REPORT

metadata = sa.MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "pk": "pk_%(table_name)s",
    }
)

# SQLite numbers rows by itself only in a column of type INTEGER.
Serial = BigInteger().with_variant(Integer, "sqlite")


def required(name: str, kind: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, **options)


def optional(name: str, kind: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, **options)


def key(name: str = "id", kind: Any = Serial) -> sa.Column[Any]:
    return sa.Column(name, kind, primary_key=True)


# Keys that every replica must share.
secrets = sa.Table("secrets", metadata, key("name", Text), required("value", Text))

tokens = sa.Table(
    "tokens",
    metadata,
    key("id", Text),
    required("sha256", Text, unique=True),
    required("label", Text),
    required("created_at", BigInteger),
    required("expires_at", BigInteger),
    optional("revoked_at", BigInteger),
    required("uses", Integer, default=0),
    optional("last_used_at", BigInteger),
    # See `rules.rate_limit`.
    required("spent", JSON, default={}),
)

devices = sa.Table(
    "devices",
    metadata,
    key("id", Text),
    required("public_key", Text),
    required("token_id", Text),
    # active, silent, lapsed, retired or revoked. Only the first two count.
    required("status", Text, index=True),
    required("hostname", Text, index=True),
    required("platform", Text),
    required("agent_version", Text),
    optional("serial", Text, index=True),
    optional("reported_person", Text),
    optional("exported_person", Text),
    optional("assigned_person", Text),
    # Whom an admin assigned, else whom an MDM export names, else whom the laptop reports.
    optional("person", Text, index=True),
    required("person_left", Boolean, default=False),
    required("enrolled_at", BigInteger),
    required("last_seen", BigInteger),
    # When the last report was made, as far as we believe the device's clock.
    required("observed_at", BigInteger),
    # See `ingest.sequence.Position`.
    required("position", JSON, default={}),
    required("sequence", BigInteger, default=0),
    optional("conflict_at", BigInteger, index=True),
    # The inventory that a heartbeat may refer to.
    optional("digest", Text),
    # Payload digests of its last full report and of the last one pruned, and how many lie between.
    # An empty `pruned_report` means that some may have been pruned before this was noted.
    required("latest_report", Text, server_default=NO_REPORT),
    required("pruned_report", Text, server_default=NO_REPORT),
    required("reports_held", BigInteger, server_default="0"),
    required("dropped", BigInteger, default=0),
    required("gaps", JSON, default=[]),
    required("spent", JSON, default={}),
)

# Every key that a device has had, so that old reports still verify and no key enrols twice.
device_keys = sa.Table(
    "device_keys",
    metadata,
    key("public_key", Text),
    required("device_id", Text, index=True),
    required("added_at", BigInteger),
)

# Full reports, as signed. Heartbeats are not kept.
reports = sa.Table(
    "reports",
    metadata,
    key(),
    required("device_id", Text),
    required("sequence", BigInteger),
    required("received_at", BigInteger),
    required("payload_digest", Text),
    # Gzipped JSON.
    required("envelope", LargeBinary),
    sa.UniqueConstraint("device_id", "sequence"),
)

servers = sa.Table(
    "servers",
    metadata,
    key("id", Text),
    required("identity", Text),
    required("label", Text),
    # Its package, or for a remote server the first bridge that it was reached through.
    optional("ecosystem", Text),
    optional("package", Text, index=True),
    # A JSON list of the advisories for that package, each as JSON text.
    required("advisories", Text, default="[]"),
    required("first_seen", BigInteger),
    # How many devices that count have it now.
    required("devices", Integer, default=0),
    # unreviewed, baseline, approved, changed, expired or blocked: `Server.status`, for filters.
    required("status", Text, default="unreviewed"),
    optional("owner", Text, index=True),
    optional("expires_at", BigInteger),
    # See `rules.model.Review`.
    required("review", Text, default="{}"),
    # Whether all of it, a version or a digest is blocked.
    required("has_block", Boolean, server_default="0"),
)

# One fingerprint of one server.
builds = sa.Table(
    "builds",
    metadata,
    key("id", Text),
    required("server_id", Text),
    required("version", Text),
    required("platform_tag", Text),
    required("sha256", Text),
    required("kind", Text),
    required("published", Boolean),
    required("modified", Boolean),
    required("devices", Integer),
    required("peak", Integer),
    # Its place among the builds of its version.
    required("ordinal", Integer),
    required("first_seen", BigInteger),
    sa.Index(None, "server_id", "version"),
)

# Stored once, however many laptops report the same list. The id is the document's digest.
tool_lists = sa.Table("tool_lists", metadata, key("id", Text), required("document", Text))

# A query must spell it like this, or SQLite would not use the index.
UNOPENED = sa.text("unopened AND present")
UNFINGERPRINTED = sa.text("build_id IS NULL AND enabled AND pin != 'remote' AND present")

installs = sa.Table(
    "installs",
    metadata,
    key(),
    required("device_id", Text, index=True),
    required("server_id", Text),
    # False once removed. The row stays, since its last fingerprint outlives it.
    required("present", Boolean),
    required("user", Text),
    required("client", Text),
    required("config_path", Text),
    required("project", Text),
    required("name", Text),
    required("pin", Text),
    required("enabled", Boolean),
    optional("running", Boolean),
    optional("build_id", Text),
    required("first_seen", BigInteger),
    required("changed_at", BigInteger),
    required("launch_digest", Text),
    # Of the record as reported: an install whose digest stands still costs a report nothing.
    required("digest", Text),
    # See `rules.model.Tracked`.
    required("tracked", Text),
    required("tool_list_ids", Text),
    optional("dependency_list_id", Text, index=True),
    # Present, and see `rules.coverage.is_unapproved`. One look-up tells if a server has any.
    required("unapproved", Boolean, server_default="0"),
    # See `Install.is_unopened`.
    required("unopened", Boolean, server_default="0"),
    sa.Index("ix_installs_unopened", "server_id", sqlite_where=UNOPENED, postgresql_where=UNOPENED),
    sa.Index(
        "ix_installs_unfingerprinted",
        "device_id",
        sqlite_where=UNFINGERPRINTED,
        postgresql_where=UNFINGERPRINTED,
    ),
    sa.Index(None, "server_id", "present", "id", "device_id"),
    sa.Index(None, "unapproved", "server_id", "present"),
    sqlite_autoincrement=True,
)

# History: one span of time in which an install had one version, digest and set of credentials.
sightings = sa.Table(
    "sightings",
    metadata,
    key(),
    required("install_id", BigInteger, index=True),
    required("device_id", Text),
    required("server_id", Text),
    optional("person", Text),
    required("user", Text),
    required("client", Text),
    required("name", Text),
    required("pin", Text),
    required("enabled", Boolean),
    # The version on disk; with no `sha256`, the version that the entry pins.
    optional("version", Text),
    optional("sha256", Text),
    required("credentials", JSON),
    required("seen_running", Boolean),
    required("started_at", BigInteger),
    optional("ended_at", BigInteger),
    # A grave edit that the entry had during the span, or the credentials that it last replaced.
    optional("edit", Text),
    sa.Index(None, "server_id", "version"),
)

# People whom the directory lists as gone. Anyone else counts as active.
leavers = sa.Table("leavers", metadata, key("email", Text), required("left_at", BigInteger))

_UNRESOLVED = sa.text("resolved_at IS NULL")

alerts = sa.Table(
    "alerts",
    metadata,
    key(),
    required("kind", Text),
    # Empty for an alert about devices.
    required("server_id", Text, index=True),
    # open, snoozed, acknowledged or resolved
    required("state", Text),
    # These four are its worst row's. A lower rank is worse.
    required("rank", Integer),
    required("severity", Text),
    required("reason", Text),
    required("summary", Text),
    # How many rows of evidence it holds that are not closed.
    required("held", Integer),
    # The high and critical causes that people were last told of.
    required("announced", JSON),
    required("opened_at", BigInteger),
    required("updated_at", BigInteger),
    optional("resolved_at", BigInteger),
    sa.Index(None, "state", "rank"),
    sa.Index(
        "uq_alerts_unresolved",
        "server_id",
        "kind",
        unique=True,
        sqlite_where=_UNRESOLVED,
        postgresql_where=_UNRESOLVED,
    ),
    sqlite_autoincrement=True,
)

_PULLED = sa.text("kind = 'rug-pull'")
_SNOOZED = sa.text("snoozed_until IS NOT NULL")

evidence = sa.Table(
    "evidence",
    metadata,
    key(),
    required("alert_id", BigInteger),
    # Empty and 0 where the evidence is about no device or no install.
    required("device_id", Text),
    required("install_id", BigInteger),
    # See `rules.alert_kinds.State`.
    required("state", Integer),
    required("rank", Integer),
    required("kind", Text),
    required("cause", Text),
    required("sticky", Boolean),
    required("severity", Text),
    required("reason", Text),
    required("summary", Text),
    # See `rules.model.Detail`.
    optional("detail", Text),
    required("seen_at", BigInteger),
    optional("snoozed_until", BigInteger),
    # See `rules.model.Evidence`: its `name` where it is an event or a look-alike.
    required("digest", Text, server_default=""),
    required("version", Text, server_default=""),
    sa.Index(None, "alert_id", "state", "rank", "id"),
    sa.Index(None, "install_id", "device_id"),
    sa.Index("ix_evidence_rug_pulls", "alert_id", sqlite_where=_PULLED, postgresql_where=_PULLED),
    sa.Index(None, "snoozed_until", sqlite_where=_SNOOZED, postgresql_where=_SNOOZED),
    sqlite_autoincrement=True,
)

# Append-only: triggers refuse UPDATE and DELETE.
decisions = sa.Table(
    "decisions",
    metadata,
    key(),
    required("at", BigInteger),
    required("actor", Text),
    required("action", Text),
    optional("server_id", Text, index=True),
    optional("device_id", Text),
    optional("alert_id", BigInteger),
    required("reason", Text),
    required("detail", JSON),
    sqlite_autoincrement=True,
)

# The outbox, written in the transaction that it tells of. See `fleet.alerts.events`.
events = sa.Table(
    "events",
    metadata,
    key(),
    required("at", BigInteger),
    required("type", Text),
    required("severity", Text),
    optional("server_id", Text, index=True),
    optional("device_id", Text),
    required("data", JSON),
    sqlite_autoincrement=True,
)

"""Schema versions. Files in `versions` are named `<four digits>_<subject>.py`, in one line."""

import pkgutil
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sa

from roster_cli.errors import CommandError
from roster_collector.store import tables
from roster_collector.store.tables.core import metadata

if TYPE_CHECKING:
    from alembic.config import Config

FOLDER = Path(__file__).parent


def newest() -> str:
    return max(path.name[:4] for path in (FOLDER / "versions").glob("[0-9]*.py"))


def is_current(connection: sa.Connection) -> bool:
    """Answer without importing Alembic, which would slow every command."""
    if not sa.inspect(connection).has_table("alembic_version"):
        return False
    stored = connection.scalar(sa.text("SELECT version_num FROM alembic_version")) or ""
    if stored > newest():
        raise CommandError("a newer mcp-roster wrote this database; upgrade this collector.")
    return stored == newest()


def upgrade(connection: sa.Connection, revision: str = "head") -> None:
    from alembic import command

    command.upgrade(alembic_config(connection), revision)


def alembic_config(connection: sa.Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(FOLDER).replace("%", "%%"))
    return config


def all_tables() -> sa.MetaData:
    """The metadata, once every module has declared its tables on it."""
    for module in pkgutil.iter_modules(tables.__path__, f"{tables.__name__}."):
        import_module(module.name)
    return metadata

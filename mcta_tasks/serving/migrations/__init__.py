"""The schema's migrations, which Alembic runs. A revision's id is the format that it leads to."""

import re
from pathlib import Path

from alembic import command, op
from alembic.config import Config
from sqlalchemy import Connection

from mcta_tasks.shipped_files import SHIPPED


def migrate(connection: Connection, found: int) -> None:
    """Within the connection's own transaction."""
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    if found:
        command.stamp(config, str(found))  # format 1 did not have Alembic's table
    command.upgrade(config, "head")


def run_sql(revision: str) -> None:
    """The files in `sql/` that start with this number: those for both dialects, and those for this one."""
    connection = op.get_bind()
    for path in sorted((SHIPPED / "sql").glob(f"{revision:0>3}_*.sql")):
        if path.suffixes[:-1] in ([], [f".{connection.dialect.name}"]):
            # An indented line carries on a block.
            for statement in re.split(";\n(?! )", path.read_text(encoding="utf-8"))[:-1]:
                connection.exec_driver_sql(statement)
    op.execute(f"UPDATE mcta_database SET format = {revision}")

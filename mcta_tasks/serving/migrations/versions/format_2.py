"""Songs, rights, profiles, and one catalogue for all versions."""

from alembic import op

from mcta_tasks.serving.format_1 import TABLES
from mcta_tasks.serving.migrations import run_sql

revision, down_revision = "2", "1"


def upgrade() -> None:
    run_sql(revision)
    for new, (old, columns) in TABLES.items():
        op.execute(f"INSERT INTO {new} SELECT {columns} FROM {old}")
        op.drop_table(old)

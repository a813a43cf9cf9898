"""Versions of packed lists, and the pointer."""

from mcta_tasks.serving.migrations import run_sql

revision, down_revision = "1", None


def upgrade() -> None:
    run_sql(revision)

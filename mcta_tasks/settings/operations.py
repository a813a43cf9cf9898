from datetime import date
from typing import Literal

from pydantic import Field

from mcta_tasks.settings.section import Section


class Storage(Section):
    """Where step outputs are kept."""

    url: str | None = None
    """A folder or `s3://bucket/prefix`. By default, `store` in the home folder."""


class Engine(Section):
    """What runs the per-listener work. None of this changes a list."""

    kind: Literal["processes", "inline", "spark"] = "processes"
    """Worker processes, the calling process, or Spark executors."""
    workers: int | None = Field(None, ge=1)
    """Worker processes. By default one for each core, up to 8."""
    chunk_events: int = Field(2_500_000, ge=1)
    """Events in a chunk of listeners, roughly. It sets a worker's memory."""


class Exclude(Section):
    """What no run reads, so that a bad day does not feed the next year of runs."""

    dates: list[date] = []
    """Days (UTC) whose events are left out."""
    files: list[str] = []
    """Log files left out, as patterns such as `2025-03-01/*` under the logs' path."""
    accounts: list[str] = []
    """Accounts left out, such as test accounts. They get the trending list."""


class Gates(Section):
    """The quality gates."""

    suites: str | None = None
    """A folder of your own suites. Each replaces the built-in suite of the same name."""

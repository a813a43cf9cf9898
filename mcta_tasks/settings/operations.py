from datetime import date
from typing import Annotated, Literal

from pydantic import AfterValidator, ConfigDict, Field

from mcta_tasks.ids import clean_id
from mcta_tasks.settings.section import Section


class Storage(Section):
    """Where step outputs are kept."""

    url: str | None = None
    """A folder or `s3://bucket/prefix`. By default, `store` in the home folder."""
    keep_days: float = Field(3, ge=0, le=36_500)
    """Days that step outputs are kept after they were made. What is still in use is kept longer."""
    keep_version_days: float = Field(14, ge=0, le=36_500)
    """Days that versions are kept after they were made. The current one and the one before it always are."""


class Engine(Section):
    """What runs the per-listener work. None of this changes a list."""

    kind: Literal["processes", "inline", "spark"] = "processes"
    """Worker processes, the calling process, or Spark executors."""
    workers: int | None = Field(None, ge=1)
    """Worker processes. By default one for each core, up to 8."""
    chunk_events: int = Field(4_000_000, ge=1)
    """Events in a chunk of listeners, roughly. It sets a worker's memory."""
    spark_master: str = "local[*]"
    """Where Spark runs, such as `spark://host:7077`, `yarn` or `k8s://…`."""
    spark_conf: dict[str, str | int | bool] = {}
    """Spark's own settings, as in `{"spark.executor.memory" = "1g"}`."""


class Exclude(Section):
    """What no run reads, so that a bad day does not feed the next year of runs."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    dates: list[date] = []
    """Days (UTC) whose events are left out."""
    files: list[str] = []
    """Log files left out, as patterns such as `2025-03-01/*` under the logs' path."""
    accounts: list[Annotated[str, AfterValidator(clean_id)]] = []
    """Accounts left out, such as test accounts. They get the trending list."""


class Gates(Section):
    """The quality gates."""

    suites: str | None = None
    """A folder of your own suites. Each replaces the built-in suite of the same name."""

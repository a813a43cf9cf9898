"""The Experiment page. It shows the last reading, and reads no log."""

from typing import Any

from mcta_tasks.serving.database import Database
from mcta_tasks.serving.experiments import experiments_served, last_reading
from mcta_tasks.serving.reading import NotFound


def experiment_content(db: Database, name: str) -> dict[str, Any]:
    """The one that was served last, unless another is named."""
    served = experiments_served(db)
    if name and name not in served:
        raise NotFound(f"No experiment {name!r} has been served.")
    if not served:
        return {}
    from mcta_tasks.operations.experiments.read_out import HEADINGS, cells_of, rows_of, sentences_of

    name = name or next(iter(served))
    reading = last_reading(db, served[name])
    return {
        "experiment": reading.experiment,
        "sentences": sentences_of(reading),
        "headings": HEADINGS,
        "rows": [cells_of(row) for row in rows_of(reading)],
        "others": [other for other in served if other != name],
    }

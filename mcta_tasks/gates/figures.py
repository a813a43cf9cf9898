"""What a suite judges: one row of figures."""

from collections import Counter
from typing import Any

from mcta_tasks.engine.run import Job

Figures = dict[str, float | str | None]
"""None stands where there is too little data to tell. Text is for a check's advice, as in `$last_day`."""
Totals = dict[str, Any]
"""A step's counts, added up over its parts, and under `rows` the rows of each table."""

ENOUGH_LISTENERS = 20


def ratio(part: float, whole: float, can_tell: object = True) -> float | None:
    return round(float(part / whole), 4) if whole and can_tell else None


def figures_of(job: Job) -> dict[str, Figures]:
    """By suite: one for each table, and `outputs` for what holds of them all."""
    totals: Totals = {}
    for part in job.receipts():
        for name, value in (part["counts"] | {"rows": part["rows"]}).items():
            if isinstance(value, dict):
                totals.setdefault(name, Counter()).update(value)
            else:
                totals[name] = totals.get(name, 0) + value
    figures: dict[str, Figures] = {"outputs": {name: totals[name] for name in ("missing_columns", "nans")}}
    if not totals["missing_columns"]:
        figures |= {name: {"rows": rows} for name, rows in totals["rows"].items()}
        for name, own in job.step.figures(job.run, totals).items() if job.step.figures else ():
            figures[name] = figures.get(name, {}) | own
    return figures

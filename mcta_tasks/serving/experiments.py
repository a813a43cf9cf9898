"""Which experiment was served on each day, and what was last measured of it. Both outlast the versions."""

from datetime import date
from typing import NamedTuple

from pydantic import BaseModel

from mcta_tasks.errors import MctaError
from mcta_tasks.serving.database import FORMAT, Database, query
from mcta_tasks.serving.versions import Version, list_versions
from mcta_tasks.settings.experiment import Experiment


class Sums(NamedTuple):
    """Of one measure over an arm's listeners: `y` is on the days served, and `x` in the weeks before."""

    listeners: int
    nonzero: int
    y: int
    x: int
    yy: int
    xx: int
    xy: int


class Reading(BaseModel):
    experiment: Experiment
    began: date
    days: list[date] = []
    """Those that count: it was served with these shares, and the logs have them."""
    sums: dict[str, dict[str, Sums]] = {}
    """By arm and measure."""


def served_days(db: Database) -> dict[date, Experiment]:
    """Oldest first. A day goes by its current or else its last published version."""
    if not (versions := list_versions(db)) or db.format() < FORMAT:
        return {}
    pruned = """SELECT as_of, experiment FROM mcta_served_days
        WHERE version NOT IN (SELECT version FROM mcta_versions) ORDER BY version"""
    days = {date.fromisoformat(str(day)): Experiment.model_validate_json(own) for day, own in db.rows(pruned)}
    published = sorted((v for v in versions if v.state == "published"), key=lambda v: (v.current, v.number))
    return dict(sorted((days | {v.as_of: _experiment_of(v) for v in published}).items()))


def keep_served_days(db: Database) -> None:
    """Call it before versions are pruned."""
    rows = [
        {"version": v.number, "as_of": str(v.as_of), "experiment": _experiment_of(v).model_dump_json()}
        for v in list_versions(db)
        if v.state == "published"
    ]
    insert = "INSERT INTO mcta_served_days VALUES (:version, :as_of, :experiment) ON CONFLICT DO NOTHING"
    with db.writing() as connection:
        undone = "SELECT version FROM mcta_versions WHERE state <> 'published'"
        query(connection, f"DELETE FROM mcta_served_days WHERE version IN ({undone})")
        for row in rows:
            query(connection, insert, **row)


def refuse_changed_arms(db: Database, experiment: Experiment, as_of: date) -> None:
    """Days of different arms under one name could not be read together."""
    for day, served in served_days(db).items() if experiment.arms else ():
        fits = served.name != experiment.name or experiment.continues(served)
        if not fits and not (day > as_of and served.continues(experiment)):
            raise MctaError(
                f"The experiment {experiment.name} was served on {day} with other arms. Only the last arm's "
                "share may grow. For any other change, give experiment.name a new name."
            )


def record_reading(db: Database, reading: Reading) -> None:
    upsert = """INSERT INTO mcta_readings VALUES (:name, :reading)
        ON CONFLICT (name) DO UPDATE SET reading = :reading"""
    with db.writing() as connection:
        query(connection, upsert, name=reading.experiment.name, reading=reading.model_dump_json())


def last_reading(db: Database, days: dict[date, Experiment]) -> Reading:
    """Of the experiment that was served on these days. It is blank until one of them has been measured."""
    latest = days[max(days)]
    stored = db.rows("SELECT reading FROM mcta_readings WHERE name = :name", name=latest.name)
    return (
        Reading.model_validate_json(stored[0][0]) if stored else Reading(experiment=latest, began=min(days))
    )


def experiments_served(db: Database) -> dict[str, dict[date, Experiment]]:
    """Each one's days by its name, the last served first."""
    found: dict[str, dict[date, Experiment]] = {}
    for day, experiment in reversed(served_days(db).items()):
        if experiment.name:
            found.setdefault(experiment.name, {})[day] = experiment
    return found


def _experiment_of(version: Version) -> Experiment:
    return Experiment.model_validate(version.report.get("experiment", {}))

"""The figures that each suite judges, worked out from a job's manifest."""

from collections import Counter
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from mcta_tasks.errors import Damaged
from mcta_tasks.logs.reasons import FAULTS, FEWEST_ROWS, WIDESPREAD, Reason
from mcta_tasks.pipeline.gates.days import days_figures
from mcta_tasks.pipeline.gates.numbers import ENOUGH_LISTENERS, Figures, ratio
from mcta_tasks.pipeline.run import Job, Run
from mcta_tasks.pipeline.sources import Source

Totals = dict[str, Any]

FEWEST_VECTORS = 50


def figures_of(job: Job) -> dict[str, Figures]:
    """By suite: one for each table, and `outputs` for what holds of them all."""
    totals = _totals(job)
    figures: dict[str, Figures] = {"outputs": {name: totals[name] for name in ("missing_columns", "nans")}}
    if totals["missing_columns"]:
        return figures
    if job.step.name == "ingest":
        figures["log"] = _log(job.run)
    for name, rows in totals["rows"].items():
        figures[name] = {"rows": rows} | (BY_TABLE[name](job.run, totals) if name in BY_TABLE else {})
    return figures


def _totals(job: Job) -> Totals:
    if not (manifest := job.manifest()):
        raise Damaged(f"The {job.step.name} step's output has gone from the store. Run again.")
    totals: Totals = {}
    for part in manifest["parts"]:
        for name, value in (part["summary"] | {"rows": part["rows"]}).items():
            if isinstance(value, dict):
                totals.setdefault(name, Counter()).update(value)
            else:
                totals[name] = totals.get(name, 0) + value
    return totals


def _listeners_of(run: Run) -> int:
    return _totals(run.job("score"))["rows"]["listeners"]


def _log(run: Run) -> Figures:
    """Each file is judged by itself too, or a year of good days would hide a broken one."""
    past = [source for source in run.sources if source.first < run.as_of.isoformat()]
    oldest = (run.as_of - timedelta(run.settings.score.window_days)).isoformat()
    recent = [source for source in past if (max(source.days, default=source.first) or oldest) >= oldest]
    excluded = {day.isoformat() for day in run.settings.exclude.dates}
    recent = [source for source in recent if {source.first, *source.days} - excluded]
    files = [
        (sum(s.left_out.get(why, 0) for why in FAULTS), s.rows, f"the file from {s.first}") for s in recent
    ]
    files.append((sum(bad for bad, _, _ in files), sum(rows for _, rows, _ in files), "all the files"))
    share, worst = max((bad / max(rows, FEWEST_ROWS), name) for bad, rows, name in files)
    return {
        "rejected_share": round(share, 4),
        "rejected_rows": files[-1][0],
        "identifying_ids": sum(_alarming_addresses(run, source) for source in past),
        "worst_file": worst,
    }


def _alarming_addresses(run: Run, source: Source) -> int:
    """Those that are widespread in a file, or new. None is ever stored."""
    addresses = source.left_out.get(Reason.identifying_id, 0)
    if addresses > WIDESPREAD * max(source.rows, FEWEST_ROWS):
        return addresses
    new = [max(run.days), run.as_of - timedelta(1)]
    return sum(source.addresses.get(str(day), 0) for day in set(new) - set(run.settings.exclude.dates))


def _days(run: Run, totals: Totals) -> Figures:
    return days_figures(run, totals["rows"]["listeners"])


def _listeners(run: Run, totals: Totals) -> Figures:
    return {"lost": totals["lost"]}


def _events(run: Run, totals: Totals) -> Figures:
    return {"kept_share": ratio(totals["rows"]["events"], sum(run.days.values()))}


def _vectors(run: Run, totals: Totals) -> Figures:
    crowding = ratio(totals["crowding"], 1, totals["rows"]["vectors"] >= FEWEST_VECTORS)
    return {
        "broken": totals["broken"],
        "crowding": crowding,
        "crowding_if_telling": crowding if totals["listeners"] >= ENOUGH_LISTENERS else None,
    }


def _every_track(run: Run, totals: Totals) -> Figures:
    rows = next(iter(totals["rows"].values()))
    return {"tracks_lost": _totals(run.job("ingest"))["rows"]["track_ids"] - rows}


def _chart(run: Run, totals: Totals) -> Figures:
    return _every_track(run, totals) | {name: totals[name] for name in ("listed", "with_availability")}


def _points(run: Run, totals: Totals) -> Figures:
    listeners = _listeners_of(run)
    return {"listeners_share": ratio(totals["with_points"], listeners, listeners >= ENOUGH_LISTENERS)}


def _lists(run: Run, totals: Totals) -> Figures:
    listeners, tracks = _listeners_of(run), _totals(run.job("ingest"))["rows"]["track_ids"]
    could_differ = listeners >= ENOUGH_LISTENERS and tracks > run.settings.lists.length
    return {
        "listeners_lost": listeners - totals["served"],
        "repeating": totals["repeating"],
        "short": totals["short"],
        "same_share": ratio(max(totals["commonest"].values(), default=0), listeners, could_differ),
    }


BY_TABLE: dict[str, Callable[[Run, Totals], Figures]] = {
    "days": _days,
    "listeners": _listeners,
    "events": _events,
    "vectors": _vectors,
    "chart": _chart,
    "links": _every_track,
    "points": _points,
    "lists": _lists,
}

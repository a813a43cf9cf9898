"""The figures that each suite judges, worked out from a job's manifest. No table is read."""

from collections import Counter
from collections.abc import Callable
from datetime import timedelta
from typing import Any

import numpy as np

from mcta_tasks.errors import Unavailable
from mcta_tasks.logs.reasons import FAULTS, Reason
from mcta_tasks.pipeline.run import Job, Run

Figures = dict[str, float | None]
"""None stands where there is too little data to tell."""
Totals = dict[str, Any]

ENOUGH_LISTENERS = 20
USUAL_DAYS, FEWEST_USUAL_DAYS = 14, 3
# The fewer listeners a usual day has, the lower an honest day falls. With so many, a share below this tells.
TELLING_SHARES = {10: 0.05, 20: 0.1, 40: np.inf}
FEWEST_EXPECTED_EVENTS = 200
# A few bad rows in a tiny file are no broken feed.
FEWEST_ROWS = 50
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


def ratio(part: float, whole: float, can_tell: object = True) -> float | None:
    return round(float(part / whole), 4) if whole and can_tell else None


def _totals(job: Job) -> Totals:
    if not (manifest := job.manifest()):
        raise Unavailable(f"The {job.step.name} step's output has gone from the store. Run again.")
    totals: Totals = {}
    for part in manifest["parts"]:
        for name, value in (part["summary"] | {"rows": part["rows"]}).items():
            if isinstance(value, dict):
                totals.setdefault(name, Counter()).update(value)
            else:
                totals[name] = totals.get(name, 0) + (np.array(value) if isinstance(value, list) else value)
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
    files = [(sum(source.left_out.get(why, 0) for why in FAULTS), source.rows) for source in recent]
    files.append((sum(bad for bad, _ in files), sum(rows for _, rows in files)))
    return {
        "rejected_share": round(max(bad / max(rows, FEWEST_ROWS) for bad, rows in files), 4),
        "rejected_rows": files[-1][0],
        "identifying_ids": sum(source.left_out.get(Reason.identifying_id, 0) for source in past),
    }


def _days(run: Run, totals: Totals) -> Figures:
    first, last, excluded = min(run.days), max(run.days), run.settings.exclude.dates
    gap = sum(last + timedelta(n) not in excluded for n in range(1, (run.as_of - last).days))
    before = [
        n for n in range(1, min(USUAL_DAYS, (last - first).days) + 1) if last - timedelta(n) not in excluded
    ]
    listeners = np.median(totals["active"][before or [0]])
    enough = totals["rows"]["listeners"] >= ENOUGH_LISTENERS
    missed = enough and gap * totals["active"][[0, *before]].mean() >= min(TELLING_SHARES)

    def against_usual(hours: int, fewest: int) -> float | None:
        events = totals["hours"][:, :hours].sum(axis=1)
        if len(before) < FEWEST_USUAL_DAYS or last + timedelta(1) < run.as_of:
            return None
        same_weekday = max((events[n] for n in before if n % 7 == 0), default=np.inf)
        usual = min(np.median(events[before]), same_weekday)
        return ratio(events[0], usual, usual >= fewest)

    # An export stops at the hour when it was made, so it is compared with the same hours of other days.
    whole_hours = int(np.flatnonzero(totals["hours"][0]).max(initial=0)) if run.open_ended else 24
    share = against_usual(whole_hours, FEWEST_EXPECTED_EVENTS)
    telling = enough and any(listeners >= n and (share or 0) < low for n, low in TELLING_SHARES.items())
    return {
        "days_since_last_event": gap,
        "days_missing": gap if missed or not gap else None,
        "last_day_share": against_usual(24, 1) if enough else None,
        "last_day_share_if_telling": share if telling else None,
    }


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
    "chart": _every_track,
    "links": _every_track,
    "points": _points,
    "lists": _lists,
}

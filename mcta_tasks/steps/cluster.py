"""Each listener's tastes and, for the cascade, their interest points."""

import numpy as np
import polars as pl

from mcta_tasks import tables
from mcta_tasks.engine.inputs import Inputs
from mcta_tasks.engine.run import Run
from mcta_tasks.engine.step import Step
from mcta_tasks.gates.figures import ENOUGH_LISTENERS, Figures, Totals, ratio
from mcta_tasks.model.arrays import (
    Array,
    Ragged,
    column,
    has_vector,
    owners_of,
    padded,
    starts_where,
    unit,
)
from mcta_tasks.model.points import find_points
from mcta_tasks.model.popularity import in_season
from mcta_tasks.model.scores import DAY, PLAY, Events, Pairs, pair_rows
from mcta_tasks.model.tastes import find_tastes, threshold_of
from mcta_tasks.ranking.catalogue import artists_of
from mcta_tasks.steps.arrays import read_events, read_pairs, read_vectors


def cluster(given: Inputs, chunk: int) -> tuple[pl.DataFrame, ...]:
    pairs = read_pairs(given, chunk)
    is_cascade = given.settings.ranker.method == "cascade"
    points = _points(given, pairs) if is_cascade else (tables.POINTS.empty(), tables.MEMBERS.empty())
    return *_tastes(given, pairs, read_events(given, chunk)), *points


def _acts(given: Inputs) -> tuple[Array, Array, Array, float]:
    """Each track's act and whether it is in season; the acts' vectors, and how near those of a taste are."""
    chart = given.read(tables.CHART, columns=["performer", "latest", "listeners"])
    act, artists = artists_of(chart).of_track, given.read(tables.ARTISTS, columns=["vector"])["vector"]
    alone = np.flatnonzero(act < 0)
    act[alone] = len(artists) + np.arange(len(alone))
    acts = unit(padded(artists.append(given.read(tables.LINKS, columns=["vector"])["vector"][alone])))
    season = in_season(column(chart, "latest"), column(chart, "listeners"))
    return act, season, acts, threshold_of(acts)


def _tastes(given: Inputs, pairs: Pairs, events: Events) -> tuple[pl.DataFrame, pl.DataFrame]:
    is_recent = (events.age <= 30 * DAY) & (events.event == PLAY)
    recent = pair_rows(pairs, starts_where(events.starts, is_recent), events.pair[is_recent])
    tastes, taste_of = find_tastes(
        pairs, np.bincount(recent, minlength=len(pairs.track)), *given.shared(_acts)
    )
    columns = dict(zip(tables.TASTES.schema, [owners_of(tastes.starts), *tastes[1:]], strict=True))
    return pl.DataFrame(columns), pl.DataFrame({"taste": taste_of})


def _points(given: Inputs, pairs: Pairs) -> tuple[pl.DataFrame, pl.DataFrame]:
    similar = Ragged.of(given.read(tables.LINKS, columns=["similar"])["similar"])
    points = find_points(pairs, has_vector(read_vectors(given)), similar, given.settings.cluster)
    columns = {name: getattr(points, name) for name in ("share", "idle", "log_score")}
    columns |= {"user": owners_of(points.starts), "size": np.diff(points.member_starts)}
    return pl.DataFrame(columns), pl.DataFrame({"pair": points.members})


def counts(given: Inputs, chunk: int, made: dict[str, pl.DataFrame]) -> Totals:
    found = made["points" if given.settings.ranker.method == "cascade" else "tastes"]
    return {
        "with_points": found["user"].n_unique(),
        "in_tastes": int((made["taste_of"]["taste"] >= 0).sum()),
        "sizes": sum(int(made[name]["size"].sum()) for name in ("tastes", "points")),
    }


def figures(run: Run, totals: Totals) -> dict[str, Figures]:
    listeners, rows = run.rows(tables.LISTENERS), totals["rows"]
    return {
        "points": {"listeners_share": ratio(totals["with_points"], listeners, listeners >= ENOUGH_LISTENERS)},
        "taste_of": {"pairs_lost": run.rows(tables.SCORES) - rows["taste_of"]},
        "tastes": {"members_lost": totals["sizes"] - totals["in_tastes"] - rows["members"]},
    }


STEP = Step(
    cluster,
    "Find each listener's tastes",
    reads=(tables.LISTENERS, tables.SCORES, tables.EVENTS, tables.CHART, tables.LINKS, tables.ARTISTS),
    settings=("cluster", "ranker.method"),
    writes=(tables.TASTES, tables.TASTE_OF, tables.POINTS, tables.MEMBERS),
    chunked=True,
    counts=counts,
    figures=figures,
)

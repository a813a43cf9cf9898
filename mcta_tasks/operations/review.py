"""The last gate: a staged version beside the one that it would replace."""

from datetime import date, timedelta
from statistics import median

import polars as pl

from mcta_tasks import tables
from mcta_tasks.engine.run import Run
from mcta_tasks.gates.figures import ENOUGH_LISTENERS, Figures, ratio
from mcta_tasks.gates.judge import Verdict, judge
from mcta_tasks.operations.copies import with_copies
from mcta_tasks.operations.oddness import oddness
from mcta_tasks.operations.quality import WEEK, K
from mcta_tasks.operations.sample import Sample
from mcta_tasks.serving.database import Database
from mcta_tasks.serving.frames import count_listeners, sample_lists
from mcta_tasks.serving.history import quality_series
from mcta_tasks.serving.versions import Version, list_versions
from mcta_tasks.settings.experiment import CONTROL

COMPARED_LISTENERS = 500
FEWEST_SCORED_DAYS, FEWEST_SCORED_LISTENERS = 3, 50
FEWEST_LOST_LISTENERS = 5
COMPARISONS = ("listeners_ratio", "coverage_ratio", "changed_share")


def review(db: Database, run: Run, version: Version, sample: Sample) -> list[Verdict]:
    """Each arm's lists are compared by themselves."""
    published = [v for v in list_versions(db) if v.state == "published" and v.as_of <= version.as_of]
    # A version older than the current one replaces only the one that is read for its date.
    peer = next((v for v in published if v.current), published[0] if published else None)
    figures: Figures = {"earlier_versions": int(bool(peer)), **dict.fromkeys(COMPARISONS)}
    if peer:
        before, kept = count_listeners(db, peer, version)
        figures["listeners_ratio"] = ratio(kept, before, not 0 < before - kept < FEWEST_LOST_LISTENERS)
        figures |= _compare(db, peer, version, _some_of(run.arms.get(CONTROL, run)))
    unseen = _unseen_days(run, peer)
    figures |= oddness(with_copies(run, sample, unseen), run.as_of, unseen)
    figures["yesterday"] = str(version.as_of - timedelta(1))
    figures["quality_ratio"] = _quality_ratio(db, version, published)
    verdicts = judge(run, "publish", {"version": figures})
    for arm in map(run.arms.__getitem__, run.experiment.arms):
        own = dict.fromkeys(figures) | (_compare(db, peer, version, _some_of(arm)) if peer else {})
        found = judge(arm, "publish", {"version": own})
        verdicts += [verdict for verdict in found if verdict["value"] is not None]
    return verdicts


def _some_of(run: Run) -> pl.Series:
    """The first of the listeners that it serves, so that a small arm has as many as a large one."""
    found = pl.Series(dtype=pl.String)
    for chunk in range(run.chunks):
        if len(found) < COMPARED_LISTENERS:
            user_ids = run.read(tables.LISTENERS, chunk, ["user_id"])["user_id"]
            found.append(user_ids.filter(run.serves(user_ids)))
    return found.head(COMPARED_LISTENERS)


def _unseen_days(run: Run, peer: Version | None) -> list[date]:
    """The days that are new or changed since the peer, so a bad one is held until it is dealt with."""
    if peer and "days" in peer.report:
        return [day for day in run.days if peer.report["days"].get(str(day)) != run.digests[str(day)]]
    return [day for day in run.days if day > max(run.days) - WEEK]


def _compare(db: Database, peer: Version, version: Version, user_ids: pl.Series) -> Figures:
    """Lists are compared for the listeners who are in both, and as far down as both go."""
    old, new = (sample_lists(db, v, user_ids, ["for_you"]) for v in (peer, version))
    places = ["user_id", "rank"]
    old, new = old.join(new, on=places, how="semi"), new.join(old, on=places, how="semi")
    enough = old["user_id"].n_unique() >= ENOUGH_LISTENERS
    covered = [lists.filter(pl.col("rank") <= K)["track_id"].n_unique() for lists in (new, old)]
    gone = old.join(new, on=["user_id", "track_id"], how="anti")
    return {
        "coverage_ratio": ratio(covered[0], covered[1], enough),
        "changed_share": ratio(len(gone), len(old), enough),
    }


def _quality_ratio(db: Database, version: Version, published: list[Version]) -> float | None:
    """Yesterday's lead over `history`, against the usual lead with these settings.

    Only yesterday counts. A held version is never scored, so one bad day cannot hold back every later one.
    """
    settings_by_day = {v.as_of: v.settings for v in reversed(published)}
    ndcg = {
        (row.as_of, row.model): row.ndcg
        for row in quality_series(db)
        if row.task == "all" and row.listeners >= FEWEST_SCORED_LISTENERS and row.as_of < version.as_of
    }
    leads = {
        day: ndcg[day, "mcta"] / ndcg[day, "history"]
        for day, settings in settings_by_day.items()
        if settings == version.settings and ndcg.get((day, "history"))
    }
    latest = leads.pop(version.as_of - timedelta(1), None)
    return (
        None if latest is None or len(leads) < FEWEST_SCORED_DAYS else ratio(latest, median(leads.values()))
    )

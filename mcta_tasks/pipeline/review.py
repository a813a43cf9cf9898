"""The last gate: a staged version beside the ones before it."""

from datetime import timedelta
from statistics import median

import polars as pl

from mcta_tasks.pipeline.frozen import RUNS
from mcta_tasks.pipeline.gates.figures import ENOUGH_LISTENERS, Figures, ratio
from mcta_tasks.pipeline.gates.judge import Verdict, judge
from mcta_tasks.pipeline.quality import K, sample_of, score_version
from mcta_tasks.pipeline.run import Run
from mcta_tasks.serving.database import Database
from mcta_tasks.serving.frames import sample_lists
from mcta_tasks.serving.history import quality_series, record_quality
from mcta_tasks.serving.versions import Version, list_versions

WEEK = timedelta(7)
COMPARED_LISTENERS = 500
FEWEST_SCORED_DAYS, FEWEST_SCORED_LISTENERS = 3, 50
COMPARISONS = ("listeners_ratio", "coverage_ratio", "changed_share")


def review(db: Database, run: Run, version: Version) -> list[Verdict]:
    """It also adds the nearest earlier day to the quality series."""
    published = [v for v in list_versions(db) if v.state == "published" and v.as_of <= version.as_of]
    recent = [v for v in published if v.as_of >= version.as_of - WEEK]
    peer = next((v for v in recent if v.settings == version.settings), None)
    sample = sample_of(run)
    if scored := next((v for v in recent if v.as_of < version.as_of), None):
        record_quality(db, score_version(db, run, scored, sample))
    figures: Figures = {"earlier_versions": int(bool(peer)), **dict.fromkeys(COMPARISONS)}
    if peer and peer.listeners >= ENOUGH_LISTENERS:
        figures |= _compare(db, peer, version, sample["user_id"].head(COMPARED_LISTENERS))
    figures["quality_ratio"] = _quality_ratio(db, version, published)
    return judge(run, "publish", f"{RUNS}/{run.id}", {"version": figures})


def _compare(db: Database, peer: Version, version: Version, user_ids: pl.Series) -> Figures:
    """Lists are compared for the listeners who are in both, so that growth changes nothing."""
    old, new = (sample_lists(db, v, user_ids).filter(list="for_you") for v in (peer, version))
    old, new = old.join(new, on="user_id", how="semi"), new.join(old, on="user_id", how="semi")
    enough = old["user_id"].n_unique() >= ENOUGH_LISTENERS
    covered = [lists.filter(pl.col("rank") <= K)["track_id"].n_unique() for lists in (new, old)]
    gone = old.join(new, on=["user_id", "track_id"], how="anti")
    return {
        "listeners_ratio": ratio(version.listeners, peer.listeners),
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

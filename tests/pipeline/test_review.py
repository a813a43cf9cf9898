import math
from collections import Counter, defaultdict
from datetime import UTC, datetime, time

import polars as pl
import pytest

from mcta_tasks.errors import GateFailed
from mcta_tasks.operations.publish import run_day
from mcta_tasks.serving.history import quality_series, record_quality
from mcta_tasks.serving.versions import list_versions, promote
from tests.pipeline.service import (
    AS_OF,
    TODAY,
    current,
    database,
    day,
    demo,
    own_logs,
    rewrite,
    served,
    service,
)

HITS = ("play", "like", "download")
HALF = [f"listener-{n:03}" for n in range(1, 21)]


def warned(result):
    return {warning.partition(":")[0] for warning in result.warnings}


def test_a_fall_in_listeners_is_held_until_it_is_promoted_and_growth_is_not():
    assert "nothing_to_compare" in warned(run_day(service(), day(-2), TODAY))
    before, shrunk = served(service()), service(exclude__accounts=HALF)
    for _ in range(2):
        with pytest.raises(GateFailed, match="(?s)listeners_fell: saw 0.5.*mcta promote 2"):
            run_day(shrunk, day(-1), TODAY)
    assert served(shrunk) == before and list_versions(database(shrunk))[0].state == "held"
    assert promote(database(shrunk)).moved
    assert run_day(shrunk, day(-1), TODAY).current
    grown = run_day(service(), AS_OF, TODAY)
    assert grown.moved and not warned(grown) & {"nothing_to_compare", "listeners_fell"}


def test_renamed_tracks_are_held_whatever_the_settings_but_pass_with_a_waiver():
    logs = own_logs()
    run_day(service(logs), day(-1), TODAY)
    for path in logs.iterdir():
        rewrite(path, lambda frame: frame.with_columns(pl.col("track_id") + "-new"))
    with pytest.raises(GateFailed, match="lists_changed"):
        run_day(service(logs), AS_OF, TODAY)
    with pytest.raises(GateFailed, match="lists_changed"):
        run_day(service(logs, lists__length=20), AS_OF, TODAY)
    assert run_day(service(logs), AS_OF, TODAY, {"lists_changed": "New catalogue."}).moved
    report = current(service(logs)).report
    assert "New catalogue." in report["notes"][0]
    assert [gate["check"] for gate in report["gates"] if gate["verdict"] == "waived"] == ["lists_changed"]


def test_a_catalogue_that_is_mostly_unavailable_is_held():
    run_day(service(), day(-1), TODAY)
    tracks = pl.read_parquet(demo()).select("track_id").unique().sort("track_id")
    tracks.with_columns(available=pl.int_range(pl.len()) % 10 == 0).write_csv("tracks.csv")
    with pytest.raises(GateFailed, match="(?s)catalogue_withdrawn.*coverage_fell"):
        run_day(service(logs__tracks="tracks.csv"), AS_OF, TODAY)


def test_a_day_on_which_the_lists_failed_holds_one_version_and_not_the_next():
    settings = service(demo(150), embedding__passes=1)
    for n in range(-5, -1):
        run_day(settings, day(n), TODAY)
    # Make the earlier days look ten times as good as they were.
    scores = [row for row in quality_series(database(settings)) if row.model == "mcta"]
    record_quality(database(settings), [row._replace(ndcg=10 * row.ndcg) for row in scores])
    with pytest.raises(GateFailed, match="quality_fell"):
        run_day(settings, day(-1), TODAY)
    assert run_day(settings, AS_OF, TODAY).moved


def test_the_series_equals_a_slow_obvious_scoring_of_the_served_day():
    tracks, start = demo().parent / "tracks.csv", datetime.combine(day(-3), time(), UTC)
    settings = service(logs__tracks=str(tracks))
    run_day(settings, day(-3), TODAY)
    lists = defaultdict(list)
    for user, name, _, track, _ in served(settings):
        lists[user, name].append(track)
    run_day(settings, AS_OF, TODAY)

    weight, slower, later, trend = defaultdict(Counter), defaultdict(Counter), defaultdict(set), Counter()
    rivals = settings.evaluation.tuned_for("day")
    for row in pl.read_parquet(demo()).iter_rows(named=True):
        age = (start - row["timestamp"]).total_seconds() / 86_400
        if age > 0:
            for faded, days in ((weight, rivals.history_half_life), (slower, rivals.trending_half_life)):
                faded[row["user_id"]][row["track_id"]] += 0.5 ** (age / days) * (row["event"] in HITS)
        elif age > -1 and row["event"] in HITS:
            later[row["user_id"]].add(row["track_id"])
    for own in slower.values():
        trend.update({track: min(1, w) for track, w in own.items()})

    artists = dict(pl.read_csv(tracks).select("track_id", "artist").rows())

    def best(weights):
        ranked = sorted(weights, key=lambda track: (-round(weights[track], 6), track))
        by = [artists[track] for track in ranked]
        return [track for n, track in enumerate(ranked) if by[:n].count(by[n]) < 3]

    def ndcg(ranking, new):
        wanted = {user: tracks - weight[user].keys() if new else tracks for user, tracks in later.items()}
        gains = [
            sum((track in tracks) / math.log2(i + 2) for i, track in enumerate(ranking(user)[:10]))
            / sum(1 / math.log2(i + 2) for i in range(min(10, len(tracks))))
            for user, tracks in wanted.items()
            if tracks
        ]
        return pytest.approx(sum(gains) / len(gains), abs=1e-6)

    series = {(row.model, row.task): row.ndcg for row in quality_series(database(settings))}
    assert len(series) == 6
    assert series["mcta", "all"] == ndcg(lambda user: lists[user, "for_you"], new=False)
    assert series["mcta", "new"] == ndcg(lambda user: lists[user, "discover"], new=True)
    assert series["history", "all"] == ndcg(lambda user: best(weight[user]), new=False)
    assert series["trending", "all"] == ndcg(lambda user: best(trend), new=False)
    unheard = {user: {t: w for t, w in trend.items() if t not in weight[user]} for user in later}
    assert series["trending", "new"] == ndcg(lambda user: best(unheard[user]), new=True)

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime

import pytest

from mcta_tasks.errors import MctaError
from mcta_tasks.serving import history
from mcta_tasks.serving.reading import ListRequest, NotFound
from mcta_tasks.serving.staging import stage
from mcta_tasks.serving.versions import (
    find_version,
    go_live,
    hold_back,
    list_versions,
    promote,
    prune_versions,
    rollback,
    update_report,
)
from tests.serving.contents import contents, frame, lists_of, pack, publish


def served(db):
    return {version for (version,) in db.rows("SELECT version FROM recommendations")}


def on(day):
    return ListRequest("7", as_of=date(2025, 3, day))


def test_a_staged_version_is_served_only_once_it_goes_live(db, reader):
    publish(db, 1)
    version = stage(db, contents(2))
    assert (version.listeners, version.lists, served(db)) == (4, 11, {1})
    with pytest.raises(NotFound):
        reader.recommend(on(2))
    assert go_live(db, version).moved and served(db) == {2}
    assert not go_live(db, version).moved


def test_the_same_run_makes_no_second_version(db):
    assert find_version(db, "run-1") is None
    update_report(db, publish(db, 1), {"notes": ["later"]})
    again = stage(db, contents(1, chunks=None))
    assert [again] == list_versions(db) == [find_version(db, "run-1")]
    assert again.current and again.report == {"notes": ["later"]}


def test_an_older_day_is_read_by_date_and_displaces_nothing(db, reader):
    publish(db, 5)
    outcome = go_live(db, stage(db, contents(4, shift=100)))
    assert not outcome.moved and "2025-03-05" in outcome.why and served(db) == {1}
    assert reader.recommend(on(4)).items[0]["track_id"] == "t101"


def test_presets_a_b_a_on_one_date_leave_a_current(db, reader):
    for run in "aba":
        publish(db, 1, run)
    assert served(db) == {1} and reader.recommend(on(1)).version == 1
    rollback(db)
    assert served(db) == {2}


def test_a_retry_does_not_undo_a_rollback(db, reader):
    publish(db, 1)
    publish(db, 2)
    rollback(db)
    assert publish(db, 2).state == "rolled_back" and served(db) == {1}
    with pytest.raises(NotFound):
        reader.recommend(on(2))
    with pytest.raises(MctaError, match="nothing to go back to"):
        rollback(db)
    assert promote(db, 2).moved and served(db) == {2}


def test_a_rollback_goes_to_what_was_served_rather_than_to_a_backfill(db):
    for day in (1, 5, 4):
        publish(db, day)
    rollback(db)
    assert served(db) == {1}


def test_under_a_hold_nothing_goes_live_until_a_promotion(db):
    publish(db, 1)
    publish(db, 2)
    rollback(db, hold=True)
    publish(db, 3)
    publish(db, 4)
    assert served(db) == {1}
    assert promote(db).moved and served(db) == {4}
    publish(db, 5)
    assert served(db) == {5}
    with pytest.raises(MctaError, match="No newer version is held"):
        promote(db)


@pytest.mark.parametrize("day", [2, 3])
def test_lifting_a_hold_does_not_serve_a_held_version_that_a_later_one_replaced(db, day):
    publish(db, 1)
    hold_back(db, stage(db, contents(2)), "The day was odd.")
    publish(db, day, run="mended")
    rollback(db, hold=True)
    assert not promote(db).moved and served(db) == {1}
    assert promote(db, 2).moved


def test_a_held_version_waits_for_a_promotion_and_stays_promoted(db, reader):
    publish(db, 1)
    hold_back(db, version := stage(db, contents(2)), "Coverage fell.")
    assert (stage(db, contents(2)).state, find_version(db, "run-2").why) == ("held", "Coverage fell.")
    with pytest.raises(NotFound):
        reader.recommend(on(2))
    promote(db)
    hold_back(db, version, "The gate ran again.")
    assert reader.recommend(on(2)).version == 2 and served(db) == {2}


def test_promoting_a_held_backfill_publishes_it_for_its_date(db, reader):
    publish(db, 5)
    hold_back(db, version := stage(db, contents(2)), "Coverage fell.")
    assert not promote(db, version).moved
    assert served(db) == {1} and reader.recommend(on(2)).version == 2


def test_pruning_keeps_the_current_the_one_before_and_the_recent(db):
    for day in (2, 3, 4, 1):
        publish(db, day)
    cut = datetime.now(UTC)
    stage(db, contents(5))
    assert prune_versions(db, cut) == [1, 4]
    assert prune_versions(db, datetime.now(UTC)) == [5]
    rows = {"lists": 2 * 11, "mixes": 2 * 3, "listeners": 2 * 4, "recordings": 300, "near_artists": 3}
    assert {table: db.rows(f"SELECT count(*) FROM mcta_{table}")[0][0] for table in rows} == rows
    assert publish(db, 6).number == 6


def test_publishers_at_once_on_a_new_database_leave_the_newest_current(db, reader):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda day: publish(db, day, shift=day), [3, 6, 1, 6, 5, 2, 4, 3]))
    assert len(list_versions(db)) == 6 and reader.snapshot().as_of.day == 6
    assert all(reader.recommend(on(day)).items[0]["track_id"] == f"t{day + 1}" for day in range(1, 7))


@pytest.mark.parametrize(
    ("frames", "fault"),
    [
        ([], "made 0 lists"),
        ([lists_of("a") * 2], "a list twice"),
        ([lists_of("a"), lists_of("a")], "refused"),
        ([[("a", "for_you", b"123")]], "broken item"),
        ([[("a", "for_you", pack([1] * 1001))]], "more than 1000"),
    ],
)
def test_a_faulty_edition_is_refused_and_leaves_nothing(db, frames, fault):
    with pytest.raises(MctaError, match=fault):
        stage(db, contents(lists=map(frame, frames)))
    assert list_versions(db) == db.rows("SELECT 1 FROM mcta_lists") == []


def test_a_days_quality_and_failure_are_recorded_once(db):
    day = date(2025, 3, 1)
    for ndcg in (0.25, 0.5):
        history.record_quality(db, [(day, "mcta", "all", ndcg, 9)])
        history.record_failure(db, day, f"Saw {ndcg}.", {"notes": []})
    assert history.quality_series(db) == [(day, "mcta", "all", 0.5, 9)]
    assert [failure.message for failure in history.list_failures(db)] == ["Saw 0.5."]

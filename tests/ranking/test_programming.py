"""What an editor would check: new artists, rotation and mixes."""

from collections import Counter, defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcta_tasks.model.arrays import starts_of
from mcta_tasks.model.scores import DAY, PLAY
from mcta_tasks.ranking.batch import Impressions
from mcta_tasks.ranking.features.around import CLOSEST
from mcta_tasks.ranking.lists import lists_of
from mcta_tasks.ranking.mixes import in_turn
from mcta_tasks.ranking.reasons import too_often
from mcta_tasks.ranking.rules import rotation
from mcta_tasks.ranking.sources import candidates_of
from mcta_tasks.ranking.splicing import in_places
from mcta_tasks.ranking.tastes import pairs_of, user_of


def made(batch):
    """Tracks by list and listener."""
    found = defaultdict(dict)
    for lists in lists_of(batch, {}):
        names = np.broadcast_to(lists.about["list"], len(lists.user))
        for name, user, tracks in zip(
            names, lists.user, np.split(lists.recording, lists.starts[1:]), strict=False
        ):
            found[name][user] = tracks.tolist()
    return found


def own_tracks(batch, user):
    return batch.pairs.track[slice(*batch.pairs.starts[user : user + 2])]


@pytest.mark.parametrize("share", [3, 6])
def test_so_many_of_every_ten_in_discover_are_the_best_new_artists(batch_of, share):
    batch = batch_of(1, artists=300, lists__new_artists=share, lists__rest_after=0)
    lists, artist = made(batch), batch.catalogue.artist
    for user, tracks in lists["new_artists"].items():
        assert len(set(artist[tracks]) - {-1, *artist[own_tracks(batch, user)]}) == len(tracks) >= 5 * share
        for ten in range(5):
            assert set(tracks[ten * share : (ten + 1) * share]) <= set(
                lists["discover"][user][ten * 10 : ten * 10 + 10]
            )


@pytest.mark.parametrize(("rest_after", "most"), [(3, 3), (2, 2), (0, 10)])
def test_without_impressions_a_new_track_is_up_for_only_some_days_in_a_row(batch_of, rest_after, most):
    days = [batch_of(2, artists=300, day=day, lists__rest_after=rest_after) for day in range(10)]
    idle, lists = np.flatnonzero(days[0].absence > 3), [made(batch) for batch in days]
    for name in ("discover", "new_artists"):
        streaks, longest = Counter(), 0
        for day in lists:
            streaks = Counter({(u, t): streaks[u, t] + 1 for u in idle for t in day[name][u][:10]})
            longest = max(longest, *streaks.values())
        assert longest == most
    assert all(day["for_you"] == lists[0]["for_you"] for day in lists)


def test_tracks_from_further_down_take_turns_in_the_top_ten(batch_of):
    week = [made(batch_of(2, artists=300, day=day)) for day in range(7)]
    shown = {(user, t) for day in week for user, tracks in day["discover"].items() for t in tracks[:10]}
    assert len(shown) > 35 * len(week[0]["discover"])  # resting alone would show about 20
    for day in week:
        assert all(set(own[3:10:3]) <= set(day["new_artists"][user]) for user, own in day["discover"].items())


def test_a_fresh_find_never_rests_and_weighs_most_on_the_day_after_its_play(batch_of):
    def weights(days_ago):
        for day in range(7):
            batch = batch_of(5, day=day)
            last, links = batch.events.starts[1:] - 1, batch.knowledge.neighbours
            batch.events.age[:] = np.maximum(batch.events.age, 11 * DAY)
            batch.events.age[last], batch.events.event[last] = days_ago * DAY - 60, PLAY
            played = batch.pairs.track[batch.pairs.starts[:-1] + batch.events.pair[last]]
            found = candidates_of(batch)
            for row, weight in enumerate(rotation.weighs(batch, found, "discover")):
                closest = links.select([found.track[row]]).track[:CLOSEST]
                if found.pair[row] < 0 and played[found.user[row]] in closest:
                    yield weight

    assert [set(weights(days_ago)) for days_ago in (1, 3, 4)] == [{5}, {1, 5}, {0, 1, 5}]


@pytest.mark.parametrize(("days", "stays"), [(2, True), (3, False)])
def test_a_track_that_was_shown_on_three_days_rests_in_the_lists_of_new_music(batch_of, days, stays):
    before, batch = made(batch_of(3, lists__rest_after=0)), batch_of(3)
    shown = np.array([tracks[0] for tracks in before["discover"].values()], np.int32)
    batch.impressions = Impressions(np.arange(batch.size + 1), shown, np.full(batch.size, days))
    after = made(batch)
    assert [track in after["discover"][user] for user, track in enumerate(shown)] == [stays] * batch.size
    assert after["for_you"] == before["for_you"]


def test_a_mix_keeps_its_id_and_name_while_its_tracks_turn_over(batch_of):
    first, later = ([*lists_of(batch_of(4, day=day), {})][-1] for day in (0, 5))
    is_first = [(mixes.about["list"] == "mix_1").to_numpy() for mixes in (first, later)]
    for name in ("key", "name"):
        assert list(np.array(first.about[name])[is_first[0]]) == list(
            np.array(later.about[name])[is_first[1]]
        )
    assert len(set(first.about["key"])) == len(first.user) > 20
    assert first.recording.tolist() != later.recording.tolist()


def test_a_first_mix_of_one_artist_borrows_the_listeners_other_tracks(batch_of):
    batch = batch_of(4)
    batch.knowledge.neighbours = (links := batch.knowledge.neighbours).where(np.zeros(len(links.track), bool))
    first = np.flatnonzero(np.diff(user_of(batch), prepend=-1))
    anchors = pairs_of(batch, batch.tastes.anchor)[first]
    batch.taste_of[np.isin(batch.taste_of, first)] = -1
    batch.taste_of[anchors] = first
    lists, regulars = made(batch), np.flatnonzero(np.diff(batch.pairs.starts) > 40)
    assert len(regulars) > 5
    for user in regulars:
        assert len(mix := lists["mix_1"][user]) == 10 and set(mix) <= set(own_tracks(batch, user))
        mixed = [track for name, own in lists.items() if "mix" in name for track in own.get(user, [])]
        assert len(mixed) == len(set(mixed))


@given(st.integers(0, 9), st.integers(0, 9), st.lists(st.booleans(), max_size=14))
def test_splicing_equals_the_obvious_one(firsts, seconds, is_second):
    queues, expected = [list(range(firsts)), list(range(firsts, firsts + seconds))], []
    for place in is_second[: firsts + seconds]:
        expected.append((queues[place] or queues[not place]).pop(0))
    assert in_places(starts_of([firsts, seconds]), np.array(is_second, bool)).values.tolist() == expected


@given(st.lists(st.booleans()))
def test_familiar_and_new_tracks_take_turns(is_new):
    rows = range(len(is_new))
    expected = sorted(rows, key=lambda row: (is_new[:row].count(is_new[row]), is_new[row]))
    assert (
        in_turn(starts_of([len(rows)]), np.arange(len(rows)), -np.array(is_new, np.int32)).tolist()
        == expected
    )


@given(st.lists(st.tuples(st.integers(-1, 1), st.booleans()), min_size=1, max_size=25))
def test_an_artist_is_named_for_three_of_a_ten_and_first_for_their_own_tracks(rows):
    artist, is_own = map(np.array, zip(*rows, strict=True))
    named, expected = Counter(), {}
    for row in sorted(range(len(rows)), key=lambda row: not is_own[row]):
        named[row // 10, artist[row]] += 1
        expected[row] = artist[row] >= 0 and named[row // 10, artist[row]] > 3
    assert dict(enumerate(too_often(starts_of([len(rows)]), artist.astype(np.int32), is_own))) == expected

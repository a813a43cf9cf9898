import numpy as np
import pytest

from mcta_tasks.ranking.features import COLUMNS, features_of
from mcta_tasks.ranking.lists import lists_of
from mcta_tasks.ranking.ranker import rank
from mcta_tasks.ranking.sources import SOURCES, candidates_of
from tests.ranking.obvious import Listener


@pytest.mark.parametrize("seed", range(3))
def test_each_source_proposes_what_the_obvious_one_does_and_the_first_keeps_a_track(batch_of, seed):
    batch = batch_of(seed)
    proposals, candidates = (
        {name: source.propose(batch) for name, source in SOURCES.items()},
        candidates_of(batch),
    )
    for user in range(batch.size):
        expected, first = Listener(batch, user).proposals(), {}
        for number, (name, proposal) in enumerate(proposals.items()):
            tracks = proposal.track[(proposal.user == user) & batch.catalogue.allowed[proposal.track]]
            assert sorted(tracks) == sorted(expected[name]), name
            first = dict.fromkeys(expected[name], number) | first
        own = candidates.user == user
        assert sorted(zip(candidates.track[own], candidates.source[own], strict=True)) == sorted(
            first.items()
        )
    assert all(
        len(proposal.track)
        for name, proposal in proposals.items()
        if name not in ("releases", "cascade", "new_artists")
    )


@pytest.mark.parametrize("seed", range(2))
def test_features_equal_the_obvious_ones(batch_of, seed):
    batch = batch_of(seed)
    candidates = candidates_of(batch)
    for kind, (rows, features) in features_of(batch, candidates).items():
        for user in np.unique(candidates.user[rows]):
            own = candidates.user[rows] == user
            leads = [None if via < 0 else batch.pairs.track[via] for via in candidates.via[rows[own]]]
            expected = Listener(batch, user).features(candidates.track[rows[own]], leads)
            for found, slow in zip(features.T[own], expected, strict=True):
                assert dict(zip(COLUMNS[kind], found, strict=True)) == pytest.approx(slow, rel=5e-3, abs=1e-5)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"artists": 2},
        {"artists": 5, "lists__for_you_artist_cap": 1, "lists__length": 300},
        {"lists__discover_unplayed_ever": False, "lists__artist_cap": 0, "ranker__method": "cascade"},
    ],
)
def test_a_list_is_what_the_rules_say(batch_of, changes):
    batch, seen = batch_of(7, lists__rest_after=0, lists__new_artists=0, **changes), 0
    _, candidates, _, order = rank(batch, {})
    for lists in lists_of(batch, {}):
        if isinstance(name := lists.about["list"], str) and name != "new_artists":
            for user, tracks in zip(lists.user, np.split(lists.recording, lists.starts[1:-1]), strict=False):
                rows, own = order[candidates.user[order] == user], [*batch.pairs.track, None]
                ranked = {candidates.track[row]: own[candidates.via[row]] for row in rows}
                assert tracks.tolist() == Listener(batch, user).list_of(name, ranked)
                seen += 1
    assert seen == 2 * batch.size

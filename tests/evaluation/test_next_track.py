import pytest

from mcta_tasks.evaluation.next_track import sessions_after
from mcta_tasks.evaluation.rivals.sessions import SESSION_RIVALS, session_lists
from mcta_tasks.evaluation.split import split_at
from mcta_tasks.settings import Settings
from tests.evaluation.conftest import AS_OF, events_of

MINUTE = 1 / 1440


def session(user, tracks, day):
    return [(user, track, day + 3 * n * MINUTE) for n, track in enumerate(tracks)]


def sessions_of(*rows):
    events, catalogue = events_of(*rows)
    return sessions_after(split_at(events, catalogue, AS_OF, 14, Settings()), events)


def test_a_case_is_up_to_ten_plays_of_a_session_and_a_track_that_is_not_among_them():
    past = session("u", "a", -1) + session("v", "a", -1)
    later = session("u", "abac", 0) + session("u", "de", 40 * MINUTE) + session("u", "xy", 3)
    found = sessions_of(*past, *later, *session("v", "abcdefghijklmnopqrstuvwxyz", 1))
    cases = found.cases.join(found.later["next"], on="user_id")
    own = {("".join(given), track) for given, track in cases.filter(listener="u")["given", "track_id"].rows()}
    assert own == {("a", "b"), ("aba", "c"), ("d", "e")}
    assert cases.filter(listener="v").height == 12 and cases["given"].list.len().max() == 10


@pytest.mark.parametrize("name", SESSION_RIVALS)
def test_a_rival_finds_what_followed_before_and_nothing_that_came_later(name):
    past = session("u", "abc", -2) + session("v", "ab", -1) + session("w", "xy", -1)
    found = sessions_of(*past, *session("u", "ay", 0))
    lists = session_lists(SESSION_RIVALS[name], found.past, found.cases)
    assert lists["rank", "track_id"].rows() == [(1, "b"), (2, "c")]
    assert found.score(lists, 0).listeners["user_id", "ndcg"].rows() == [("u", 0)]

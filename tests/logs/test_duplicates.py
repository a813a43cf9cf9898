import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mcta_tasks.logs.duplicates import EXPORTED, SCROBBLED, TO_THE_MINUTE, near_copies
from mcta_tasks.tables import Event

FORMS = [0, *(EXPORTED | lacks for lacks in (0, SCROBBLED, TO_THE_MINUTE, SCROBBLED | TO_THE_MINUTE))]
few = st.integers(0, 1)
rows = st.tuples(
    few, few, st.integers(0, 160).map(lambda n: n * 500), st.integers(0, 2), st.sampled_from(FORMS)
)


def is_copy_of(row, other):
    (user, track, ms, event, form), (user_2, track_2, ms_2, event_2, form_2) = row, other
    if (user, track) != (user_2, track_2) or max(event, event_2) > Event.skip:
        return False
    if form == form_2:
        return event == event_2 and 0 < ms - ms_2 < 10_000
    latest, latest_2 = (t + 60_000 * bool(f & TO_THE_MINUTE) for t, f in ((ms, form), (ms_2, form_2)))
    return form > form_2 and ms - latest_2 < 10_000 and ms_2 - latest < 10_000


@given(st.lists(rows, max_size=12))
def test_near_copies_are_those_that_comparing_every_pair_finds(events):
    user, track, ms, event, form = np.array(events, np.int64).reshape(-1, 5).T
    repeat = np.where(form, form | track, 0).astype(np.uint16)
    found = near_copies(user, track.astype(np.uint64), ms, event, repeat)
    assert found.tolist() == [any(is_copy_of(row, other) for other in events) for row in events]


def test_a_play_sent_again_seconds_later_is_a_copy_but_a_repeat_or_a_changed_mind_is_not(write, summary):
    rows = [(0, "play"), (3, "play"), (200, "play"), (1, "like"), (2, "unlike"), (4, "like")]
    for number, (second, event) in enumerate(rows):
        write(f"logs/{number}.csv", f"user,item,ts,event\nu,a,{1_710_410_405 + second},{event}\n")
    found = summary("logs")
    assert (found.events, found.left_out) == ({"play": 2, "like": 2, "unlike": 1}, {"duplicate": 1})

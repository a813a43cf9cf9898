import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcta_tasks.model.songs import named_songs
from mcta_tasks.tables import NAMED


def songs_of(*recordings):
    rows = [dict(zip(("artist", "title", "isrc", "artist_id", "album"), r, strict=False)) for r in recordings]
    return named_songs(pl.DataFrame(rows, NAMED))


@pytest.mark.parametrize(
    "title",
    [
        "DON’T  STOP",
        "Dont Stop!",
        "Don't Stop (Feat. Someone)",
        "Don't Stop ft. A & B",
        "Don't Stop - 2011 Remaster",
        "Don't Stop [Remastered 1999]",
        "Don't Stop (Radio Edit)",
        "Don't Stop (Explicit Album Version)",
        "Don't Stop (feat. X) - Single Version / Remastered",
    ],
)
def test_a_spelling_a_credit_or_a_plain_tag_leaves_the_song(title):
    assert songs_of(("Nova", "Don't Stop"), ("NOVA feat. X", title))["song"].to_list() == [0, 0]


@pytest.mark.parametrize(
    "title",
    ["Stop (Live)", "Stop - Club Remix", "Stop (feat. X) [Dub]", "Stop ft. X Remix", "Stop (Acoustic)"],
)
def test_another_version_is_another_song_of_the_same_work(title):
    assert songs_of(("Nova", "Stop"), ("Nova", title)).select("song", "work").rows()[1][0] == 1
    assert songs_of(("Nova", "Stop"), ("Nova", "Stop (Live)"))["work"].to_list() == [0, 0]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (("Nova", "Stop"), ("Vega", "Stop")),
        (("Nova", "Stop (Part 1)"), ("Nova", "Stop (Part 2)")),
        (("Nova", "Prelude in C"), ("Nova", "Prelude in C#")),
        (("Nova", "1.1"), ("Nova", "11")),
        (("Nova", "?"), ("Nova", "!")),
        (("Nova", None), ("Nova", None)),
        ((None, "Stop"), (None, "Stop")),
        (("Various Artists", "Stop"), ("Various Artists", "Stop")),
        (("Nova", "Stop", None, "a1"), ("Nova", "Stop", None, "a2")),
    ],
)
def test_these_share_neither_song_nor_work(one, other):
    assert songs_of(one, other).select("song", "work").rows() == [(0, 0), (1, 1)]


def test_two_albums_may_each_have_an_intro():
    intros = [("Nova", "Intro", None, None, album) for album in ("One", "Two", "one")]
    assert songs_of(*intros)["song"].to_list() == [0, 1, 0]


def test_the_first_artist_performs_and_namesakes_stay_apart():
    credits = ["Nova", "Nova", "nova Feat. X", "Simon & Garfunkel", "Little Feat"]
    found = songs_of(*((name, "t") for name in credits), ("Twin", "t", None, "1"), ("Twin", "u", None, "2"))
    assert found["performer"].to_list() == [*["Nova"] * 3, *credits[3:], "Twin", "Twin (2)"]


@given(st.lists(st.tuples(st.sampled_from("abcdef"), st.sampled_from([None, "X1", "X2", "X3"])), min_size=1))
def test_songs_are_the_groups_that_titles_and_isrcs_join(rows):
    group = list(range(len(rows)))
    for _ in rows:
        for i, (title, isrc) in enumerate(rows):
            group[i] = min(group[j] for j, (t, c) in enumerate(rows) if t == title or (isrc and c == isrc))
    assert songs_of(*(("Nova", title, isrc) for title, isrc in rows))["song"].to_list() == group

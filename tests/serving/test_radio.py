"""Artist a has the tracks 10a to 10a + 9, which are played in that order. The next artists are like them."""

import random
from collections import Counter

import polars as pl
import pytest

from mcta_tasks.serving.choosing import Audience
from mcta_tasks.serving.radio import RadioRequest, up_next
from mcta_tasks.serving.takedowns import block, erase
from mcta_tasks.serving.versions import rollback
from tests.serving.contents import REPORT, TRACKS, contents, digest, forgotten, frame, links, pack, publish

NAMES = ["The Cure", "Björk", *(f"Artist {n}" for n in range(2, 30))]
LINKED = 20
"""The later artists have no neighbours."""
PROFILES = {"fan": {"barred": [2], "shunned": [20], "heard": [7, 0, 2]}}


def publish_albums(db, day=1, **changes):
    track, linked = pl.col("track"), range(10 * LINKED)
    names = pl.Series([NAMES[n // 10] for n in range(TRACKS)])
    made = {
        "recordings": contents().recordings.with_columns(
            artist=names, performer=names, title=pl.format("Title {}", track), explicit=track % 3 == 1
        ),
        "next_tracks": links({t: [t + 1] for t in linked if t % 10 < 9}),
        "similar_tracks": links({t: [t // 10 * 10 + (t + d) % 10 for d in range(1, 6)] for t in linked}),
        "similar_artists": pl.DataFrame(
            [(NAMES[a], d, NAMES[(a + d) % LINKED], 0.5) for a in range(LINKED) for d in range(1, 5)],
            ["artist", "rank", "neighbour", "cosine"],
            orient="row",
        ),
        "artist_tracks": pl.DataFrame({"artist": names, "recording": range(TRACKS)}).with_columns(
            rank=pl.col("recording") % 10 + 1
        ),
        "trending": pack([200 + 10 * (n % 10) + n // 10 for n in range(100)], reason=3, also=0),
        "lists": [frame([("fan", "for_you", pack([150, 160, 170]))])],
        "report": REPORT | {"rules": {"artist_cap": 3}},
        "profiles": PROFILES,
    }
    publish(db, day, **made | changes)


@pytest.fixture
def ask(db, reader):
    publish_albums(db)

    def ask(**asked):
        ids = {
            name: [f"t{n}" for n in asked[name]] for name in asked.keys() & {"tracks", "skipped", "exclude"}
        }
        return up_next(reader, RadioRequest(**asked | ids))

    return ask


def numbers(listing):
    return [int(item["track_id"][1:]) for item in listing.items]


def artists(listing):
    return [n // 10 for n in numbers(listing)]


def test_an_album_plays_on_with_no_cap_and_the_cap_counts_what_was_played(ask):
    album = ask(tracks=[0, 1, 999, 2], artist_cap=0, n=3)
    assert numbers(album) == [3, 4, 5] and not album.fallback and album.note is None
    assert album.items[0]["reason"] == "Because you just played Title 2"
    capped = ask(tracks=[0, 1, 2], n=7)
    assert 0 not in artists(capped) and capped.items[0]["reason"] == "For fans of The Cure"


def test_a_listeners_own_order_counts_and_what_they_rejected_is_left_out(ask):
    assert 7 not in numbers(ask(tracks=[0], artist_cap=0, n=3))
    assert numbers(ask(user_id="fan", tracks=[0], artist_cap=0, n=2)) == [1, 7]
    theirs, anyones = (ask(user_id=user, tracks=[0], n=100) for user in ("fan", "nobody"))
    assert 2 in numbers(anyones) and 2 in artists(anyones)
    assert 2 not in numbers(theirs) and 2 not in artists(theirs)


def test_it_widens_through_artists_then_tastes_and_says_when_it_reaches_the_chart(ask):
    listing = ask(user_id="fan", tracks=[0], artist_cap=0, n=200)
    order = [artists(listing).index(artist) for artist in (0, 1, 15, 20)]
    charted = sum(item["reason"] == "Popular now" for item in listing.items)
    assert order == sorted(order) and listing.fallback and f"{charted} of these" in listing.note
    for nothing in (ask(), ask(tracks=[999]), ask(user_id="nobody")):
        assert nothing.fallback and numbers(nothing)[:2] == [200, 210]


def test_a_listener_alone_has_a_station_that_outlasts_their_list(ask):
    station = ask(user_id="fan", n=30)
    assert numbers(station)[0] == 150 and len(station.items) == 30 and not station.fallback


def test_picked_artists_are_spelt_loosely_and_lead_to_others(ask):
    listing = ask(artists=["cure", "BJORK", "artist 9", "Nobody"], n=20)
    assert set(artists(listing)[:3]) == {0, 1, 9} and len(set(artists(listing))) >= 6
    assert listing.items[0]["reason"].startswith("Because you picked") and "'Nobody'" in listing.note
    assert 0 not in artists(ask(tracks=[0], exclude_artists=["cure"]))


def test_one_skip_moves_an_artist_down_and_three_take_them_out(ask):
    def first(skipped):
        return (artists(ask(artists=["The Cure"], skipped=skipped, n=30)) + [0]).index(0)

    assert first([]) == 0 < first([9]) < first([9, 8, 7]) == 30


def test_no_request_breaks_a_rule(ask):
    draw = random.Random(1)
    for _ in range(100):
        played, skipped, excluded = (draw.sample(range(60), draw.randrange(6)) for _ in range(3))
        cap, n = draw.randrange(4), draw.choice([1, 10, 40])
        listing = ask(
            user_id=draw.choice(["fan", None]),
            tracks=played,
            skipped=skipped,
            exclude=excluded,
            artist_cap=cap,
            n=n,
            audience=Audience(explicit=False),
        )
        found, heard = numbers(listing), [t // 10 for t in played] + artists(listing)
        assert len(set(found) - {*played, *skipped, *excluded}) == n and all(t % 3 != 1 for t in found)
        assert not any(i["reason"].endswith(f"Title {t}") for i in listing.items for t in range(1, TRACKS, 3))
        for at in range(len(played), len(heard)) if cap else ():
            assert Counter(heard[max(0, at - 9) : at + 1])[heard[at]] <= cap


def test_a_block_an_erasure_and_a_rollback_show_at_once(db, ask):
    def first():
        return numbers(ask(user_id="fan", tracks=[0], artist_cap=0))[0]

    assert first() == 1
    publish_albums(db, 2, next_tracks=links({0: [99]}))
    assert first() == 99
    rollback(db)
    assert first() == 1
    block(db, ["t1"])
    assert first() == 7
    erase(db, [digest("fan")], forgotten)
    assert first() == 2

from collections import Counter
from datetime import UTC, datetime

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcta_tasks.errors import MctaError
from mcta_tasks.ids import clean_id
from mcta_tasks.logs.ids import read_ids

T = 1_710_410_405
HOUR = 1_710_410_400
HEADER = "user_id,track_id,timestamp,event\n"


def test_every_row_left_out_has_its_number_and_reason(read):
    rows = [f"u,a,{T},play", f",a,{T},", f"u, ,{T},", "", "u,a,soon,", "u,a,0,", f"u,a,{T},dance"]
    rows += [f"u,a,{T},Listened", f"u,a,{T},share", f"u,a,{T}, LIKE ", "u,a,2999-01-01,"]
    log = read(HEADER + "\n".join(rows), events={"Share": "ignore"})
    assert log.left_out.rows() == [
        (3, "no_id"),
        (4, "no_id"),
        (6, "bad_time"),
        (7, "date_1970"),
        (8, "unknown_event"),
        (9, "duplicate"),
        (10, "ignored_event"),
    ]
    assert log.events["event"].to_list() == ["play", "like", "play"]


@pytest.mark.parametrize(
    "address",
    ["ann@example.com", " A.b+c@mail.example.org", "192.0.2.1", "192.0.2.1:80", "2001:db8::1", "[::1]:80"],
)
def test_an_address_as_an_id_is_left_out_and_never_shown(read, address):
    log = read(f"{HEADER}{address},a,soon,\nu,{address},{T},\nu,a,{T},")
    assert log.left_out.rows() == [(2, "identifying_id"), (3, "identifying_id")]
    with pytest.raises(MctaError, match="does not look like a header") as error:
        read(f"{address},a,yesterday\n")
    assert address.strip() not in str(error.value)


def test_ids_are_text(read):
    ids = [
        "007",
        "7",
        "NA",
        "null",
        "1.10",
        "1.0",
        "9" * 30,
        "@ann",
        "spotify:track:a",
        "ab:cd:ef",
        "1.2.3.999",
    ]
    assert read(HEADER + "".join(f"{id},{id},{T},\n" for id in ids)).events["user_id"].to_list() == ids


def test_a_number_is_the_same_id_in_every_format(read):
    frame = pl.DataFrame(
        {"user_id": [7.0, None], "track_id": [2**63 + 1] * 2, "ts": T},
        {"user_id": None, "track_id": pl.UInt64, "ts": None},
    )
    for content in frame, frame.write_csv(), frame.write_ndjson():
        assert read(content).events.select("user_id", "track_id").rows() == [("7", "9223372036854775809")]


def test_ids_that_lost_their_digits_are_refused(read):
    for content in f"{HEADER}1.23457E+17,a,{T},", pl.DataFrame({"uid": 1e17, "item": "a", "ts": T}):
        with pytest.raises(MctaError, match="Export them again, as text"):
            read(content)


@pytest.mark.parametrize(
    ("played", "length", "outcome"),
    [
        ("180000", "200000", "play"),
        ("179999", "200000", "skip"),
        ("9000", "10000", "play"),
        ("30000", "", "play"),
        ("29999", "0", "skip"),
        ("0", "", "skip"),
        ("n/a", "200000", "play"),
        ("190,000", "200 000", "play"),
        ("1.2e4", "200000,0", "skip"),
        ("long", "", "bad_number"),
        ("-5", "", "bad_number"),
    ],
)
def test_a_short_play_is_a_skip(read, played, length, outcome):
    rest = f"{played};{length}\n"
    log = read(f"user;item;ts;event;ms_played;duration_ms\nu;a;{T};like;{rest}u;a;{T};play;{rest}")
    assert [*log.events["event"], *log.left_out["reason"]] == ["like", outcome]


def test_a_point_that_may_mark_thousands_is_refused(read):
    with pytest.raises(MctaError, match="thousands"):
        read(f"user;item;ts;ms_played\nu;a;{T};190.000\n")


@given(
    st.lists(st.tuples(st.sampled_from("uv"), st.sampled_from("ab"), st.integers(0, 2))),
    st.sampled_from([1, 60, 3600]),
)
def test_equal_rows_are_repeats_only_where_times_are_coarser_than_a_song(read, rows, step):
    start = HOUR if step == 3600 else HOUR + 60
    seen, expected = Counter(), []
    for row in rows:
        if step == 3600 or not seen[row]:
            expected.append((*row[:2], seen[row]))
        seen[row] += 1
    log = read(HEADER + "".join(f"{user},{track},{start + n * step},\n" for user, track, n in rows))
    assert log.events.select("user_id", "track_id", "repeat").rows() == expected


def test_names_identify_a_track_whatever_their_case_or_unicode_form(read):
    names = ["Björk,It’s Oh", "BJO\u0308RK , it's  oh", "a - b,c", "a,b - c", "ann@example.com,1.2.3.4"]
    log = read("user,ts,artist,track\n" + "".join(f"u,{T + n},{pair}\n" for n, pair in enumerate(names)))
    assert log.events["track_id"].to_list()[:4] == ["björk – it's oh"] * 2 + ["a - b – c", "a – b - c"]
    assert ("björk – it's oh", "Björk", "It’s Oh", datetime.fromtimestamp(T, UTC)) in log.names.rows()
    assert len(log.events) == 5


def test_a_date_and_a_time_column_are_joined(read):
    log = read("user,song,Date,Time\nu,a,2024-03-14,10:00:05\n")
    assert log.events["timestamp"].to_list() == [datetime.fromtimestamp(T, UTC)]


def test_a_vague_column_is_the_event_only_if_it_holds_events(read):
    for word, kind in ("like", "like"), ("premium", "play"):
        assert read(f"user,item,ts,type\nu,a,{T},{word}").events["event"].to_list() == [kind]


def test_the_reading_names_the_columns_used_and_dropped(read):
    log = read(f"uid,item,ts,ip,verb\nu,a,{T},192.0.2.1,x")
    used = {"user_id": "uid", "track_id": "item", "timestamp": "ts"}
    assert log.readings == (("table", used | {"dropped": "ip, verb"}),)


def test_a_mapped_column_wins_and_must_exist(read):
    content = f"user_id,Kunde Nr,item,ts\nwrong,u,a,{T}"
    assert read(content, columns={"user_id": "kunde_nr"}).events["user_id"].to_list() == ["u"]
    with pytest.raises(MctaError, match="no column was found for event"):
        read(content, columns={"event": "aktion"})


def test_a_table_without_listeners_needs_one_named(read):
    content = f"artist,title,ts\nAir,Run,{T}"
    with pytest.raises(MctaError, match="user_id"):
        read(content)
    assert read(content, listener="ann").events["user_id"].to_list() == ["ann"]


def test_tianchi_is_a_mapping_and_keeps_its_repeats(read):
    log = read(
        "".join(f"u,s,{HOUR},{action},20240314\n" for action in (1, 1, 2, 3, 1)),
        header=["user_id", "track_id", "timestamp", "event", "day"],
        events={"1": "play", "2": "download", "3": "like"},
    )
    expected = [("play", 0), ("play", 1), ("download", 0), ("like", 0), ("play", 2)]
    assert log.events.select("event", "repeat").rows() == expected


def test_yambda_needs_only_the_start_of_its_clock(read):
    frame = pl.DataFrame(
        {
            "uid": 1,
            "item_id": 2,
            "timestamp": [5, 10, 15, 20],
            "event_type": pl.Series(["listen", "listen", "dislike", "undislike"], dtype=pl.Categorical),
            "played_ratio_pct": [150, 40, None, None],
            "track_length_seconds": [200, 200, None, None],
        }
    )
    assert set(read(frame).left_out["reason"]) == {"date_1970"}
    events = read(frame, time_origin="2024-01-01").events
    assert events["event"].to_list() == ["play", "skip", "dislike", "undislike"]
    assert events["timestamp"][0] == datetime(2024, 1, 1, 0, 0, 5, tzinfo=UTC)


@given(st.text("a7 \t\n\x00\x1f\x85\xa0\u2003\ufeffe\u0301é", max_size=8))
def test_commands_and_requests_clean_an_id_as_the_logs_do(text):
    assert read_ids(pl.Series([text]))[0].item() == (clean_id(text) or None)

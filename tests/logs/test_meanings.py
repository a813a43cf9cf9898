import tomllib
from collections import Counter

import pytest

from mcta_tasks.errors import MctaError

T = 1_710_410_405


def log(column, *values):
    rows = (f"u,t{n},{T + 300 * n},{value}\n" for n, value in enumerate(values))
    return f"user_id,track_id,timestamp,{column}\n" + "".join(rows)


def kinds(parsed):
    return Counter(parsed.events["event"])


@pytest.mark.parametrize(
    ("content", "events"),
    [
        (log("FeedbackType", "play", "dislike"), {"play": 1, "dislike": 1}),
        (log("skipped,liked", "True,1", "false,", ",no"), {"play": 2, "skip": 1, "like": 1}),
        (log("is_listened", "1", "0", ""), {"play": 2, "skip": 1}),
        (log("played_ratio", "0.9", "0.2"), {"play": 1, "skip": 1}),
        (log("page", "NextSong", "NextSong") + f"u,,{T},Home\n", {"play": 2}),
        (log("operating_system,like_count,playlist_type,play_count", "Linux,1,liked,70"), {"play": 1}),
        (log("content_rating,account_type,status", "PG,group,200"), {"play": 1}),
        (log("page", "search", "search", "home"), {"play": 3}),
    ],
)
def test_the_usual_columns_that_say_what_happened_are_read_and_others_are_dropped(read, content, events):
    parsed = read(content)
    assert kinds(parsed) == events and set(parsed.left_out["reason"]) <= {"ignored_event"}


def test_a_flag_that_is_neither_true_nor_false_is_a_fault_unless_it_is_dropped(read):
    assert read(log("skipped", "perhaps")).left_out.rows() == [(2, "unknown_event")]
    assert kinds(read(log("skipped", "perhaps"), drop=["Skipped"])) == {"play": 1}


@pytest.mark.parametrize(
    ("name", "event"), [("dislikes.csv", "dislike"), ("unlikes-2024.csv", "unlike"), ("download.csv", "play")]
)
def test_a_file_without_events_goes_by_its_name(read, name, event):
    assert kinds(read(log("x", ""), name)) == {event: 1}
    assert kinds(read(log("event", "skip"), name)) == {"skip": 1}


PAGE = [{"artist": {"#text": "Air"}, "name": f"S{n}", "date": {"uts": str(T + 300 * n)}} for n in range(2)]
REFUSED = {
    "a rating": (log("RATING", "L", "S", "L"), {"play": 2, "skip": 1}),
    "thumbs": (log("userReaction", "thumb up", "none", "thumb down"), {"like": 1, "play": 1, "dislike": 1}),
    "an end": (log("reason_end", "trackdone", "fwdbtn"), {"play": 1, "skip": 1}),
    "views": (log("log_type", "play", "view", "view"), {"play": 1}),
    "a flag": (log("user_skipped", "1", "0"), {"play": 1, "skip": 1}),
    "a time heard": (log("listenDuration", "200", "4"), {"play": 1, "skip": 1}),
    "liked_songs": (log("x", ""), {"like": 1}),
    "German": (f"kunde,lied,zeit\n7,a,{T}\n", {"play": 1}),
    "no header": (f"7\x01a\x01{T}\n8\x01a\x01{T}\n", {"play": 2}),
    "one person": (f"artist,title,ts\nAir,Run,{T}\n", {"play": 1}),
    "day or month": ("user,item,ts\nu,a,03/04/24 10:01\n", {"play": 1}),
    "UTF-16": (log("x", "").encode("utf-16"), {"play": 1}),
    "pages": ({"recent": {"track": [{"name": "Now", "artist": {"#text": "Air"}}, *PAGE]}}, {"play": 2}),
    "listed artists": (
        {"items": [{"played_at": T, "track": {"name": "Run", "artists": [{"name": "Air"}]}}]},
        {"play": 1},
    ),
    "starts and ends": (
        "Artist Name,Content Name,Event Start Timestamp,Event Type,Play Duration Milliseconds\n"
        f"Air,Run,{T},PLAY_START,\nAir,Run,{T},PLAY_END,4000\n",
        {"skip": 1},
    ),
}


@pytest.mark.parametrize("name", REFUSED)
def test_pasting_the_lines_that_a_refusal_offers_reads_the_file(read, name):
    content, events = REFUSED[name]
    with pytest.raises(MctaError) as refusal:
        read(content, name)
    offered = tomllib.loads(str(refusal.value).partition("\n\n")[2])
    assert kinds(read(content, name, **offered["logs"])) == events


def test_a_refusal_names_the_real_cause(read):
    with pytest.raises(MctaError, match='RATING.*drop = ."RATING".'):
        read(log("RATING", "L"))
    with pytest.raises(MctaError, match="Its columns are: a") as refusal:
        read([{"a": 1, "ann@example.com": 2}])
    assert "header" not in str(refusal.value) and "example.com" not in str(refusal.value)


def test_a_vague_column_with_few_known_words_is_still_the_event(read):
    assert kinds(read(log("type", "view", "view", "play"), events={"view": "ignore"})) == {"play": 1}

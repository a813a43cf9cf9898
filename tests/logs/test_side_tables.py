from datetime import UTC, date, datetime

import polars as pl
import pytest

from mcta_tasks.errors import MctaError
from mcta_tasks.logs.artists import read_artist_listeners
from mcta_tasks.logs.posts import read_posts
from mcta_tasks.logs.tracks import read_tracks
from mcta_tasks.settings.logs import Logs
from mcta_tasks.tables import POSTS, TRACKS

T = 1_710_410_405
BASIC = "track_id", "title", "artist", "labels", "available"
RECORDS = [
    {"id": "007", "name": "Run", "artist": "Air", "tags": ["pop", "calm"], "available": False},
    {"id": "7", "name": None, "artist": None, "tags": [], "available": None},
]


@pytest.mark.parametrize(
    "content",
    [
        "Catalogue\n\nSong ID;Title;Artist;Genres;Available\n007;Run;Air;pop | calm|;No\n7;;;;\n",
        "track_id,title,artist,labels,available\n007,Run,,pop,1\n7,,,,y\n007,Ran,Air,pop|calm,0\n,,Air,,\n",
        RECORDS,
        pl.DataFrame(RECORDS),
    ],
    ids=["saved", "listed twice", "JSON", "Parquet"],
)
def test_tracks_are_read_from_any_form(write, content):
    tracks = read_tracks(write("tracks.csv", content), Logs())
    assert tracks.schema == TRACKS.empty().schema
    assert tracks.select(BASIC).rows() == [
        ("007", "Run", "Air", ["pop", "calm"], False),
        ("7", None, None, [], True),
    ]


def test_tracks_need_only_ids_or_names(write):
    assert read_tracks(write("t.csv", "track_id\na\n192.0.2.1\n"), Logs()).select(BASIC).rows() == [
        ("a", None, None, [], None)
    ]
    assert read_tracks(write("t.csv", "artist,title\nAir,Run\n"), Logs())["track_id"][0] == "air – run"
    assert (
        read_tracks(write("t.csv", "lied\na\n"), Logs(track_columns={"track_id": "Lied"}))["track_id"][0]
        == "a"
    )
    assert read_tracks(write("t.csv", "track_id,labels\n"), Logs()).schema == TRACKS.empty().schema


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("track_id,available\na,maybe\n", "row 2: available"),
        ("track_id,territories\na,DE\nb,Germany\n", "row 3: territories"),
        ("track_id,release_date\na,soon\n", "row 2: release_date"),
        ("lied\na\n", "logs.track_columns"),
        ("", "empty"),
    ],
)
def test_a_bad_tracks_file_says_why(write, content, message):
    with pytest.raises(MctaError, match=message):
        read_tracks(write("t.csv", content), Logs())


def test_posts_have_an_emotion_or_a_text(write):
    content = f'uid,created_at,mood,post\n7,{T},Joy,\n7,{T},,"Two\nlines"\n7,,,\n'
    posts = read_posts(write("posts.csv", content), Logs())
    moment = datetime.fromtimestamp(T, UTC)
    assert posts.schema == POSTS.empty().schema
    assert posts.rows() == [("7", moment, "joy", None), ("7", moment, None, "Two lines")]
    for row in "7,soon,joy,", f"ann@example.com,{T},joy,":
        with pytest.raises(MctaError, match="row 5"):
            read_posts(write("posts.csv", content + row), Logs())


@pytest.mark.parametrize(
    "content",
    [
        "user,ac/dc,acdc,!!!\r1,1,0,0\r2,1,0,1\r3,0,0,0",
        ",ac/dc,!!!\n1,1,\n2,3,1\n",
        "user,artist,plays\n1,ac/dc,5\n2,ac/dc,1\n2,!!!,1\n2,!!!,2\n",
        f"user,artist,title,ts,event\n1,ac/dc,A,{T},\n1,!!!,B,{T},skip\n2,ac/dc,C,{T},\n2,!!!,B,{T},like\n",
        f"user,track_id,ts\n1,a,{T}\n2,a,{T}\n2,b,{T}\n2,unlisted,{T}\n",
    ],
    ids=["matrix", "counts", "pairs", "log with names", "log with a tracks file"],
)
def test_listeners_of_artists_come_from_a_matrix_pairs_or_a_log(write, content):
    settings = Logs(tracks=write("tracks.csv", "track_id,artist\na,ac/dc\nb,!!!\n"))
    pairs = read_artist_listeners(write("file.csv", content), settings)
    assert pairs.rows() == [("1", "ac/dc"), ("2", "!!!"), ("2", "ac/dc")]


@pytest.mark.parametrize("content", ["user,band\n1,Air\n", f"user,track_id,ts\n1,a,{T}\n"])
def test_a_file_without_artists_says_so(write, content):
    with pytest.raises(MctaError, match="artist column"):
        read_artist_listeners(write("file.csv", content), Logs())


def test_the_real_matrix_has_its_known_size(shared_data):
    pairs = read_artist_listeners(str(shared_data / "lastfm-germany" / "lastfm-matrix-germany.csv"), Logs())
    assert (pairs["user_id"].n_unique(), pairs["artist"].n_unique()) == (1257 - 31, 285)


def test_a_catalogues_usual_columns_are_read_as_people_write_them(write):
    content = (
        "Track ID;ISRC;ArtistID;Album Name;Released;Explicit;Available Markets\n"
        "a;gb-abc-25-00001;007;One;1969;E;de, at|UK\nb;000000000000;;;03.11.2024;clean;Worldwide\n"
        "c;;;;24.12.2024;;\nc;;;;;yes;DE|FR\nc;;;;;;FR|US\n"
    )
    tracks = read_tracks(write("t.csv", content), Logs()).sort("track_id")
    assert tracks.select("isrc", "artist_id", "album", "release_date", "explicit", "territories").rows() == [
        ("GBABC2500001", "007", "One", date(1969, 1, 1), True, "AT|DE|GB"),
        (None, None, None, date(2024, 11, 3), False, ""),
        (None, None, None, date(2024, 12, 24), True, "FR"),
    ]

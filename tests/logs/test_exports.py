import json
import shutil
from datetime import date

import pytest

from mcta_tasks.engine.start import start_run
from mcta_tasks.logs.files import find_logs
from mcta_tasks.logs.listeners import listener_of
from mcta_tasks.operations.results import read_events
from mcta_tasks.settings import load_settings
from mcta_tasks.steps import STEPS
from mcta_tasks.store import File

T = 1_710_410_405
EXTENDED = {
    "ts": "2024-03-14T10:03:25Z",
    "ms_played": 200_000,
    "master_metadata_track_name": "Jóga",
    "master_metadata_album_artist_name": "Björk",
    "ip_addr": "192.0.2.1",
    "username": "somebody",
    "skipped": False,
}
SHORT = {"endTime": "2024-03-14 10:03", "artistName": "BJÖRK", "trackName": "JÓGA", "msPlayed": 180_000}
LISTEN = {
    "listened_at": T,
    "track_metadata": {
        "artist_name": "björk",
        "track_name": "jo\u0301ga",
        "recording_msid": "s1",
        "mbid_mapping": {"recording_mbid": "b1"},
    },
}
FORMS = {
    "Spotify, extended": [EXTENDED],
    "Spotify, short": [SHORT],
    "ListenBrainz listens": json.dumps(LISTEN),
    "Last.fm, no header": "Air,,Run,\nBjörk,Homogenic,Jóga,14 Mar 2024 10:00\nAir,,Run,01 Jan 1970 00:00\n",
    "Last.fm": "uts,utc_time,artist,artist_mbid,album,album_mbid,track,track_mbid\n"
    f'{T},"14 Mar 2024, 10:00",Björk,,Homogenic,,Jóga,\n',
    "Last.fm 1K": "ann,2024-03-14T10:00:05Z,,Björk,,Jóga\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_exports_meet_whatever_the_settings_for_other_logs(read, form):
    log = read(FORMS[form], "ann.txt", time_zone="Asia/Tokyo", columns={"user_id": "customer"})
    assert log.readings[0][0] == form
    [(user, track, time, event, _)] = log.events.rows()
    assert (user, track, f"{time:%F %R}", event) == ("ann", "björk – jóga", "2024-03-14 10:00", "play")


def test_a_play_in_every_export_counts_once_in_the_summary_and_in_a_run_and_its_repeat_stays(write, summary):
    for number, form in enumerate(list(FORMS)[:5]):
        write(f"logs/ann/{number}", FORMS[form])
    write(
        "logs/ann/again",
        [EXTENDED | {"ts": "2024-03-14T10:06:45Z"}, EXTENDED | {"ts": "2024-03-14T10:06:47Z"}],
    )
    found = summary("logs")
    assert (found.events, found.left_out["duplicate"]) == ({"play": 2}, 5)
    run = start_run(STEPS, load_settings(["logs.path=logs", "engine.kind=inline"]), None, date(2025, 1, 1))
    assert read_events(run)["timestamp"].dt.strftime("%M:%S").to_list() == ["00:05", "03:25"]


def test_a_scrobble_without_commas_and_quotes_is_a_copy_even_of_a_skip_but_another_song_is_not(
    write, summary
):
    write("ann/endsong_0.json", [EXTENDED | {"master_metadata_track_name": 'Hi, "you"', "skipped": True}])
    write("ann/lastfm.csv", "Björk,,Hi you,14 Mar 2024 10:00\nBjörk,,Hi me,14 Mar 2024 10:00\n")
    found = summary("ann")
    assert (found.events, found.left_out, found.tracks) == ({"play": 1, "skip": 1}, {"duplicate": 1}, 2)


@pytest.mark.parametrize(
    ("offline", "stamp", "time"),
    [(True, T - 86_400, T - 86_400), (True, 1000 * (T - 9), T - 9), (True, 0, T), (False, T - 99, T)],
)
def test_an_offline_play_is_dated_when_it_was_played(read, offline, stamp, time):
    log = read([EXTENDED | {"offline": offline, "offline_timestamp": stamp}])
    assert log.events["timestamp"][0].timestamp() == time


def test_the_tab_form_of_lastfm_1k_has_no_quoting(read):
    titles = ['"Open', "Middle", 'Shut"']
    log = read("".join(f"u\t2009-05-04T23:08:5{n}Z\t\tAir\t\t{title}\n" for n, title in enumerate(titles)))
    assert sorted(log.names["title"]) == sorted(titles)


def test_spotify_keeps_only_music_heard_in_the_open(read):
    bare = {"ts": EXTENDED["ts"], "ms_played": 5}
    rows = [
        EXTENDED | {"ms_played": 900},
        EXTENDED | {"incognito_mode": True},
        bare | {"episode_name": "A"},
        bare,
    ]
    log = read(rows)
    assert log.events["event"].to_list() == ["skip"]
    assert log.left_out.rows() == [(2, "private"), (3, "not_music"), (4, "unnamed")]
    podcast = {"endTime": SHORT["endTime"], "podcastName": "A", "episodeName": "B", "msPlayed": 1}
    assert read([podcast]).left_out.rows() == [(1, "not_music")]


@pytest.mark.parametrize("packed", [False, True])
def test_a_spotify_export_in_several_files_is_one_listener(write, summary, packed):
    folder = "ann/Spotify Extended Streaming History"
    write(f"{folder}/Streaming_History_Audio_2023-2024_0.json", [EXTENDED])
    write(
        f"{folder}/Streaming_History_Audio_2024_1.json", [EXTENDED, EXTENDED | {"ts": "2024-05-01T10:00:01Z"}]
    )
    write(f"{folder}/Userdata.json", {"username": "somebody", "email": "ann@example.com"})
    write(f"{folder}/SomethingNew.json", [{"a": 1}])
    write(f"{folder}/ReadMeFirst.pdf", b"%PDF\xff")
    found = summary(shutil.make_archive("ann", "zip", "ann") if packed else "ann")
    assert (found.listeners, found.events, found.left_out) == (["ann"], {"play": 2}, {"duplicate": 1})
    assert len(found.passed_over) == 3


@pytest.mark.parametrize("content", ['[{"ts": "20', '[{"a": 1}]'])
def test_a_broken_part_of_an_export_is_not_taken_for_a_side_file(write, summary, content):
    write("MyData/endsong_0.json", [EXTENDED])
    write("MyData/endsong_1.json", content)
    assert list(summary("MyData").unreadable) == ["endsong_1.json"]


@pytest.mark.parametrize("place", ["all", "all/ann", "ann.zip"])
def test_listenbrainz_feedback_gets_its_tracks_from_the_listens(write, summary, place):
    write("all/ann/listens/2024/3.jsonl", json.dumps(LISTEN))
    write("all/ann/user.json", {"user_id": 1, "username": "ann"})
    feedback = [(1, "s1", None), (-1, None, "b1"), (1, "s2", None)]
    keys = ("score", "recording_msid", "recording_mbid")
    write("all/ann/feedback.jsonl", [dict(zip(keys, row, strict=True), created=T + 0.5) for row in feedback])
    shutil.make_archive("ann", "zip", "all/ann")
    found = summary(place)
    assert (found.events, found.left_out) == ({"play": 1, "like": 1, "dislike": 1}, {"unnamed": 1})
    assert (found.listeners, found.tracks) == (["ann"], 1)


def test_an_unpacked_export_changes_when_any_of_its_listens_do(write):
    write("ann/feedback.jsonl", "")
    write("ann/listens/2024/3.jsonl", "")
    [before], _ = find_logs(ann := load_settings(["logs.path=ann"]))
    write("ann/listens/2024/4.jsonl", "")
    assert find_logs(ann)[0][0].stamp != before.stamp


@pytest.mark.parametrize(
    ("place", "name", "listener"),
    [
        ("/x", "ann.csv", "ann"),
        ("/x", "ann (1).csv.gz", "ann"),
        ("/x", "1001.csv", "1001"),
        ("/x", "ann/anything.json", "ann"),
        ("/x", "lastfm/ann.csv", "ann"),
        ("/x", "scrobbles-ann-1710410405.csv", "ann"),
        ("/x/ann", "StreamingHistory_music_0.json", "ann"),
        ("/x/ann", "listens/2024/11.jsonl", "ann"),
        ("/x/ann/listens/2024", "11.jsonl", "ann"),
        ("/x/ann/MyData", "endsong_3.json", "ann"),
        ("/x/Downloads", "endsong_3.json", "me"),
    ],
)
def test_a_personal_export_is_named_after_its_folder_or_file(place, name, listener):
    assert listener_of(File(name, f"{place}/{name}", 0, "", 0), "") == listener


@pytest.mark.parametrize(
    ("name", "rows", "left_out"),
    [
        ("spotify_extended.json", 44, {"not_music": 3, "private": 1, "unnamed": 1}),
        ("listenbrainz_listens.jsonl", 24, {}),
        ("lastfm_headerless.csv", 100, {"duplicate": 1}),
    ],
)
def test_real_exports_give_their_known_counts(shared_data, summary, name, rows, left_out):
    found = summary(shared_data / "exports" / name)
    assert (found.rows, found.left_out, found.users) == (rows, left_out, 1)

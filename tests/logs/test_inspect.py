import gzip
import json

import polars as pl
import pytest

from mcta_tasks.errors import MctaError
from mcta_tasks.logs.files import find_logs
from mcta_tasks.settings import Settings
from mcta_tasks.settings.logs import Logs
from mcta_tasks.store import open_place

T = 1_710_410_405
LOG = f"user_id,track_id,timestamp\n7,a,{T}\n7,b,{T}\n"


def test_clutter_is_passed_over_and_listed(write, summary):
    clutter = ["_SUCCESS", ".DS_Store", "README.md", "mcta.toml", "_temporary/0/part.csv", "tracks.csv"]
    clutter += [
        ".mcta/store/log.parquet",
        "state/serving.db",
        "state/store/log.parquet",
        "mine.csv",
        "q.csv.metadata",
    ]
    for name in clutter:
        write(name, b"\xff")
    by_content = {
        "catalogue.csv": "track_id,title\na,A\n",
        "moods.csv": f"user_id,timestamp,emotion\n7,{T},joy\n",
        "about.txt": "These are the logs.\n",
        "part-1.csv": "",
        "users.csv": "USER_ID,AGE\n7,30\n",
        "items/part-0.csv": f"item_id,created_at\na,{T}\n",
    }
    for name, content in (by_content | {"date=2024-03-14/_part-0.csv": LOG}).items():
        write(name, content)
    found = summary(".", tracks="mine.csv")
    assert (found.rows, sorted(found.passed_over)) == (2, sorted([*clutter, *by_content]))


@pytest.mark.parametrize(
    "content", ["kunde,lied,zeit\n7,a,1\n", "kunde,track_id,zeit,title\n7,a,1,A\n8,a,2,A\n", b"BZh9\xff"]
)
def test_a_log_that_cannot_be_read_is_reported_beside_the_rest(write, summary, content):
    write("logs/good.csv", LOG)
    write("logs/odd", content)
    found = summary("logs")
    assert found.events == {"play": 2} and "logs/odd" in found.unreadable["odd"]


def test_the_command_fails_on_an_unreadable_file_until_it_is_excluded(write, mcta):
    write("logs/good.csv", f"user_id,track_id,timestamp,event\n7,a,{T},play\n8,b,{T},shown\n")
    write("logs/odd", b"\xff")
    failed = mcta("inspect", "logs", "--json", fails=True)
    assert list(json.loads(failed.stdout)["unreadable"]) == ["odd"]
    facts = json.loads(mcta("inspect", "logs", "--json", "--set", 'exclude.files=["o*"]').stdout)
    assert facts == facts | {"events": {"play": 1, "impression": 1}, "users": 1, "passed_over": ["odd"]}


def test_finding_no_log_is_an_error(write):
    write("logs/README.md", "")
    for path, message in (None, "No logs were named"), ("logs", "no log under logs"), ("gone", "no file"):
        with pytest.raises(MctaError, match=message):
            find_logs(Settings(logs=Logs(path=path)))


def test_overlap_and_double_delivery_do_not_double_plays(place_url, summary):
    place = open_place(place_url)
    place.write("date=2024-03-14/a.csv", LOG.encode())
    place.write("date=2024-03-14/again.csv.gz", gzip.compress(LOG.encode()))
    place.write("b.jsonl", json.dumps({"ts": T * 1000, "itemId": "a", "uid": 7}).encode())
    found = summary(place_url)
    assert (found.rows, found.events, found.left_out, found.users) == (5, {"play": 2}, {"duplicate": 3}, 1)


def test_a_partition_folder_is_a_column(write, summary):
    for kind in "play", "like":
        write(f"logs/event={kind}/0.parquet", pl.read_csv(LOG.encode()))
    assert summary("logs").events == {"play": 2, "like": 2}


def test_nothing_usable_gives_the_counts_and_the_dates(write, summary):
    write("log.csv", "user,item,ts\nu,a,2031-05-06\nu,a,never\n")
    with pytest.raises(MctaError, match="(?s)Rows read: 2.*1 left out as bad_time.*future_date.*2031-05-06"):
        summary("log.csv")


def test_the_command_prints_json_or_a_report_and_no_address(write, mcta):
    write("log.csv", f"{LOG}ann@example.com,a,{T}\n8,c,2999-01-01\n")
    write("tracks.csv", "track_id,title\na,A\n")
    facts = json.loads(mcta("inspect", "log.csv", "--json").stdout)
    assert facts == facts | {
        "rows": 4,
        "events": {"play": 2},
        "left_out": {"identifying_id": 1, "future_date": 1},
        "users": 1,
        "tracks": 2,
        "first": "2024-03-14T10:00:05+00:00",
        "last": "2024-03-14T10:00:05+00:00",
    }
    report = mcta("inspect", "log.csv", "--tracks", "tracks.csv").stdout
    assert all(part in report for part in ("log.csv row 4", "Understood as", "1 with title"))
    assert "example.com" not in report

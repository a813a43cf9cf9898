import io
import os
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest
from botocore.awsrequest import AWSResponse
from urllib3 import HTTPResponse

from mcta_tasks.errors import Damaged, MctaError, Unavailable
from mcta_tasks.store import list_files, on_disk, open_place
from mcta_tasks.store.checked import as_json, as_parquet, read_frame, read_json


def test_a_written_file_is_listed_read_and_deleted(place_url):
    place = open_place(place_url)
    place.write("a/b c.txt", b"one")
    place.write("ab/d.txt", b"two")

    assert [(file.name, file.size) for file in place.files("a")] == [("a/b c.txt", 3)]
    with on_disk(list_files(place.url("ab/d.txt"))[0]) as path:
        assert path.read_bytes() == b"two"
    assert place.read("ab/d.txt", range(1, 2)) == b"w"
    place.delete(["a/b c.txt", "never there"])
    with pytest.raises(FileNotFoundError):
        place.read("a/b c.txt")


def test_the_first_of_many_creators_wins(place_url):
    place = open_place(place_url)
    with ThreadPoolExecutor(8) as threads:
        won = list(threads.map(lambda n: place.create("manifest", bytes([n])), range(8)))
    assert sum(won) == 1
    assert place.read("manifest") == bytes([won.index(True)])


def test_a_corrected_file_of_the_same_size_has_a_new_stamp(place_url):
    place = open_place(place_url)
    place.write("day.csv", b"1")
    before = place.files()[0].stamp
    place.write("day.csv", b"2")
    assert place.files()[0].stamp != before


def test_more_than_one_page_of_files_is_listed_and_deleted(place_url):
    place = open_place(place_url)
    names = [f"{n:04}" for n in range(1010)]
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda name: place.write(name, b""), names))
    assert [file.name for file in place.files()] == names
    place.delete(names)
    with pytest.raises(MctaError, match="no file at or under"):
        list_files(place_url)


def bucket_that_hears(monkeypatch, *replies):
    """Each reply is a status and a body, as Amazon sends them. Nothing reaches a server."""
    monkeypatch.setenv("AWS_TEST", os.environ["PYTEST_CURRENT_TEST"])  # so that it gets a client of its own
    bucket, waiting = open_place("s3://music/logs"), list(replies)

    def reply(request, **_):
        status, body = waiting.pop(0)
        return AWSResponse(
            request.url, status, {}, HTTPResponse(io.BytesIO(body.encode()), preload_content=False)
        )

    with bucket._s3() as client:
        client.meta.events.register("before-send", reply)
    return bucket


def error(code):
    return f"<Error><Code>{code}</Code></Error>"


def test_a_conditional_write_that_meets_another_is_sent_again(monkeypatch):
    conflict, exists = (409, error("ConditionalRequestConflict")), (412, error("PreconditionFailed"))
    bucket = bucket_that_hears(monkeypatch, conflict, (200, ""), conflict, exists)
    assert [bucket.create("manifest", b"1"), bucket.create("manifest", b"2")] == [True, False]


def test_a_role_that_may_list_only_the_prefix_can_read_the_logs(monkeypatch):
    item = (
        "<Key>logs/a.csv</Key><Size>1</Size><ETag>e</ETag><LastModified>2025-03-01T00:00:00Z</LastModified>"
    )
    bucket_that_hears(
        monkeypatch, (403, ""), (200, f"<ListBucketResult><Contents>{item}</Contents></ListBucketResult>")
    )
    assert [file.name for file in list_files("s3://music/logs")] == ["a.csv"]


@pytest.mark.parametrize(("code", "may_pass"), [("InvalidObjectState", False), ("InternalError", True)])
def test_only_a_refusal_that_may_pass_is_worth_a_retry(monkeypatch, code, may_pass):
    bucket = bucket_that_hears(
        monkeypatch, (403, error(code)), (200, f"<DeleteResult>{error(code)}</DeleteResult>")
    )
    for act in (lambda: bucket.read("a"), lambda: bucket.delete(["a"])):
        with pytest.raises(MctaError, match=code) as refusal:
            act()
        assert isinstance(refusal.value, Unavailable) == may_pass


def test_a_mistyped_bucket_or_profile_is_named_and_not_taken_for_an_outage(monkeypatch):
    with pytest.raises(MctaError, match="s3://my bucket/logs cannot be opened"):
        list_files("s3://my bucket/logs")
    monkeypatch.setenv("AWS_PROFILE", "no-such-profile")
    with pytest.raises(MctaError, match="no-such-profile"):
        list_files("s3://music/logs")


def test_an_archived_object_is_called_so(monkeypatch):
    with pytest.raises(MctaError, match="Glacier: restore it"):
        bucket_that_hears(monkeypatch, (403, error("InvalidObjectState"))).read("a")


def test_no_flipped_bit_goes_unseen():
    place, frame = open_place("place"), pl.DataFrame({"text": ["xxh3:0123456789abcdef"], "n": 7})
    parquet, record = bytes(as_parquet(frame)), as_json({"text": frame["text"][0]})
    place.write("a", parquet), place.write("b", record)
    assert read_frame(place, "a").equals(frame) and read_json(place, "b") == {"text": frame["text"][0]}
    for data in (parquet, record):
        for at in range(len(data)):
            place.write("a", data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :])
            with pytest.raises(Damaged):
                read_frame(place, "a")

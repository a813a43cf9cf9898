from concurrent.futures import ThreadPoolExecutor

import pytest

from mcta_tasks.errors import MctaError
from mcta_tasks.store import list_files, open_place


def test_a_written_file_is_listed_read_and_deleted(place_url):
    place = open_place(place_url)
    place.write("a/b c.txt", b"one")
    place.write("ab/d.txt", b"two")

    assert [(file.name, file.size) for file in place.files("a")] == [("a/b c.txt", 3)]
    with list_files(place.url("ab/d.txt"))[0].on_disk() as path:
        assert path.read_bytes() == b"two"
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

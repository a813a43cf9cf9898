import csv
import random
import struct
from pathlib import Path

import polars as pl
import pytest

from mcta_tasks.errors import MctaError
from mcta_tasks.serving import frames
from mcta_tasks.serving.reading import ListRequest, NotFound
from mcta_tasks.serving.takedowns import block
from tests.serving.contents import TRACKS, contents, frame, pack, publish

COLUMNS = ["user_id", "list", "rank", "track_id", "score", "reason"]


def ids(items):
    return [item["track_id"] for item in items]


def test_view_reader_and_export_all_give_the_lists_that_went_in(db, reader, monkeypatch):
    draw, texts = random.Random(1), contents().phrases["text"]
    blocked, rows, expected = draw.sample(range(TRACKS), 60), [], []
    for user, name in ((f"u{n}", name) for n in range(9) for name in ("discover", "for_you")):
        length = 1000 if user == "u3" else draw.randrange(40)
        items = [[draw.randrange(top) for top in (TRACKS, 4, 4, 65536)] for _ in range(length)]
        items.sort(key=lambda item: -item[3])
        rows.append((user, name, b"".join(struct.pack("<IIIH", *item) for item in items)))
        for rank, (track, reason, also, score) in enumerate((i for i in items if i[0] not in blocked), 1):
            expected.append(
                (user, name, rank, f"t{track}", round(score / 65535, 5), texts[reason] + texts[also])
            )
    publish(db, 1)
    publish(db, 2, lists=[frame(rows[6:]), frame(rows[:6])])
    block(db, [f"t{track}" for track in blocked])

    view = db.rows(f"SELECT {', '.join(COLUMNS)} FROM recommendations ORDER BY 1, 2, 3")
    assert [(*row[:4], round(row.score, 5), row.reason) for row in view] == expected
    read = [
        (u, name, item)
        for u, name, *_ in rows
        for item in reader.recommend(ListRequest(u, name, n=1000)).items
    ]
    assert [(u, name, *(item[column] for column in COLUMNS[2:])) for u, name, item in read] == expected
    monkeypatch.setattr(frames, "LISTENERS_AT_ONCE", 4)
    for file, load in (("all.parquet", pl.read_parquet), ("all.csv", pl.read_csv)):
        assert frames.export_lists(db, Path(file)) == len(expected)
        assert load(file).select(COLUMNS).rows() == expected


def test_the_view_answers_for_one_listener_by_index(db):
    items = pack(range(50))
    publish(db, lists=[frame([(f"u{n}", "for_you", items) for n in range(20_000)])])
    explain = "EXPLAIN QUERY PLAN" if db.dialect.local else "EXPLAIN"
    plan = "\n".join(
        row[-1] for row in db.rows(f"{explain} SELECT * FROM recommendations WHERE user_id = 'u7'")
    )
    wanted = ["(version=? AND user_id=?)", "l USING INTEGER PRIMARY KEY (rowid>? AND rowid<?)"]
    for step in wanted if db.dialect.local else ["mcta_listeners_pkey", "mcta_lists_pkey"]:
        assert step in plan


def test_an_unknown_listener_gets_trending_and_an_empty_discover_gets_a_reason(db, reader):
    publish(db)
    unknown, solo = (
        reader.recommend(ListRequest("07", n=2)),
        reader.recommend(ListRequest("solo", "discover")),
    )
    assert unknown.fallback and ids(unknown.items) == ["t30", "t1"]
    assert not solo.fallback and not solo.items and "has played" in solo.note
    block(db, ["t10", "t11", "t12"])
    assert "blocked" in reader.recommend(ListRequest("7", "discover")).note


@pytest.mark.parametrize(("user", "name"), [("7", "mix_2"), ("7", "foryou"), ("nobody", "foryou")])
def test_a_list_that_does_not_exist_names_those_that_do(db, reader, user, name):
    publish(db)
    with pytest.raises(NotFound, match="for_you, discover, .*mix_1"):
        reader.recommend(ListRequest(user, name))


def test_a_sample_is_of_the_version_asked_for(db):
    first = publish(db, 1)
    publish(db, 2, shift=50)
    sample = frames.sample_lists(db, first, ["solo", "nobody", "7"])
    assert sample.filter(list="for_you", rank=1).rows() == [
        ("7", "for_you", 1, "t1"),
        ("solo", "for_you", 1, "t5"),
    ]
    assert frames.sample_lists(db, first, []).is_empty()


def test_a_formula_stays_text_in_a_csv_and_is_untouched_in_parquet(db):
    publish(db, users=["@me"])
    for file in ("lists.csv", "lists.parquet"):
        frames.export_lists(db, Path(file), name="for_you")
    with Path("lists.csv").open(encoding="utf-8", newline="") as file:
        assert ("'@me", "'=1+1") in {(row["user_id"], row["title"]) for row in csv.DictReader(file)}
    assert "=1+1" in pl.read_parquet("lists.parquet")["title"]
    with pytest.raises(MctaError, match="No listener has a list"):
        frames.export_lists(db, Path("none.csv"), name="foryou")
    assert not Path("none.csv").exists()

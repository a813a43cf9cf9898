import json
import shutil
import sys
from pathlib import Path

import polars as pl
import pytest

from mcta_tasks.errors import MctaError
from mcta_tasks.logs.files import find_logs
from mcta_tasks.settings import load_settings
from mcta_tasks.store import open_place

pytestmark = pytest.mark.full

PLAYS = pl.DataFrame(
    {"user_id": ["ann", "bob", "bob"], "track_id": ["a", "a", "b"], "ts": 1_710_410_405, "event": "play"}
)
LIKE = PLAYS.head(1).with_columns(event=pl.lit("like"))


def delta():
    from deltalake import DeltaTable, write_deltalake

    write_deltalake("table", PLAYS.with_columns(day=pl.lit("1 May: 5%")), partition_by=["event", "day"])
    DeltaTable("table").create_checkpoint()
    DeltaTable("table").delete("user_id = 'bob'")
    return lambda: write_deltalake("table", LIKE.with_columns(day=pl.lit("2")), mode="append")


def iceberg_table():
    from pyiceberg.catalog.sql import SqlCatalog

    catalog = SqlCatalog("test", uri="sqlite:///catalog.db", warehouse=Path("warehouse").absolute().as_uri())
    catalog.create_namespace("music")
    table = catalog.create_table("music.plays", PLAYS.to_arrow().schema, Path("table").absolute().as_uri())
    table.append(PLAYS.to_arrow())
    return table


def iceberg():
    (table := iceberg_table()).delete("user_id = 'bob'")
    return lambda: table.append(LIKE.to_arrow())


def upload(url, before=()):
    paths = {path for path in Path("table").rglob("*") if path.is_file()} - set(before)
    for path in paths:
        open_place(url).write(f"plays/{path.relative_to('table')}", path.read_bytes())
    return paths


@pytest.mark.parametrize("make", [delta, iceberg])
def test_deleted_rows_stay_deleted_and_a_commit_leaves_the_other_files_as_they_were(make, place_url, summary):
    add_like, uploaded = make(), upload(place_url)
    assert (summary(place_url).events, summary(place_url).users) == ({"play": 1}, 1)
    before = find_logs(settings := load_settings([f"logs.path={place_url}"]))[0]
    add_like()
    upload(place_url, uploaded)
    assert set(before) < set(find_logs(settings)[0])
    assert summary(f"{place_url}/plays").events == {"play": 1, "like": 1}


@pytest.mark.parametrize(("make", "module"), [(delta, "deltalake"), (iceberg, "pyiceberg.io.pyarrow")])
def test_a_missing_extra_is_named(make, module, summary, monkeypatch):
    make()
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(MctaError, match=rf"mcta\[{make.__name__}\]"):
        summary("table")


@pytest.mark.parametrize("storage", ["i", "u"])
def test_deletion_vectors_are_refused_once_there_is_one(summary, write, storage):
    from deltalake import write_deltalake

    write_deltalake("table", PLAYS, configuration={"delta.enableDeletionVectors": "true"})
    assert summary("table").events == {"play": 3}
    first = Path("table/_delta_log", f"{0:020}.json").read_text().splitlines()
    added = next(action["add"] for action in map(json.loads, first) if "add" in action)
    text = {"i": "wi5b=000010000siXQKl0rr91000f55c8Xg0@@D72lkbi5=-{L", "u": "ab^-aqEH.-t@S}K{vb[*k^"}[storage]
    vector = {"storageType": storage, "pathOrInlineDv": text, "sizeInBytes": 40, "cardinality": 6}
    actions = (
        {"remove": {"path": added["path"], "dataChange": True}},
        {"add": added | {"deletionVector": vector}},
    )
    write(f"table/_delta_log/{1:020}.json", "\n".join(map(json.dumps, actions)))
    with pytest.raises(MctaError, match="Delta Lake table, and it has deletion vectors"):
        summary("table")


def test_other_tables_that_cannot_be_read_truly_are_refused_by_name_unless_excluded(summary, write):
    with iceberg_table().update_schema() as schema:
        schema.rename_column("track_id", "song_id")
    write("logs/old/.hoodie/hoodie.properties", "")
    write("logs/old/0.parquet", PLAYS)
    write("logs/new.parquet", PLAYS)
    zipped = shutil.make_archive("packed", "zip", "table")
    for path, cause in ("table", "Iceberg.*renamed"), ("logs", "Hudi"), (zipped, "Iceberg.*Unpack"):
        with pytest.raises(MctaError, match=cause):
            summary(path)
    logs, _ = find_logs(load_settings(["logs.path=logs", 'exclude.files=["old/*"]']))
    assert [file.name for file in logs] == ["new.parquet"]

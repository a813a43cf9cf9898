from datetime import UTC, date, datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcta_tasks import tables
from mcta_tasks.engine import heard as gathering
from mcta_tasks.engine.erasures import load_erasures
from mcta_tasks.engine.packed_logs import pack_log, unpack_log
from mcta_tasks.engine.parsed_files import read_impressions, read_log_rows, read_names
from mcta_tasks.engine.parsing import parse_logs
from mcta_tasks.errors import MctaError
from mcta_tasks.logs.sources import Source
from mcta_tasks.model.arrays import owners_of
from mcta_tasks.model.sampling import fingerprints, numbers_of
from mcta_tasks.operations.erasure import forget
from mcta_tasks.operations.publish import run_day
from mcta_tasks.settings import load_settings
from mcta_tasks.store import open_place

HOUR = 3_600_000
EVERYONE, LATER = (0, tables.HASHES - 1), datetime(2030, 1, 1, tzinfo=UTC)
ids = st.sampled_from(["7", "007", "é", "a listener whose id is longer than twelve bytes"])
rows = st.tuples(
    ids, ids, st.integers(0, 95), st.sampled_from(tables.EVENT.categories.to_list()), st.integers(0, 2)
)


@given(st.lists(st.lists(rows, max_size=12), min_size=1, max_size=3))
def test_files_unpack_to_their_events_less_later_and_excluded_days(files):
    frames = [
        pl.DataFrame(file, tables.LOG.schema | {"timestamp": pl.Int64}, orient="row").with_columns(
            (pl.col("timestamp") * HOUR).cast(tables.TIME)
        )
        for file in files
    ]
    logs, heard = zip(*map(pack_log, frames), strict=True)
    track_ids = pl.concat(heard)["track_id"].unique()
    listeners, (starts, records) = unpack_log(
        pl.concat(logs), [date(1970, 1, 2)], datetime(1970, 1, 4, tzinfo=UTC)
    )
    found = zip(
        listeners["user_id"][owners_of(starts)],
        track_ids[numbers_of(records["track"], pl.Series(fingerprints(track_ids)))],
        records["ms"] // HOUR,
        tables.EVENT.categories[records["event"]],
        records["repeat"],
        strict=True,
    )
    assert sorted(found) == sorted(row for file in files for row in file if row[2] // 24 in (0, 2))
    assert listeners["user_id"].is_unique().all() and np.diff(starts).all()
    for frame, firsts in zip(frames, heard, strict=True):
        assert dict(firsts.rows()) == dict(frame.group_by("track_id").agg(pl.col("timestamp").min()).rows())


def test_two_track_ids_with_one_fingerprint_are_refused_and_never_taken_for_one_track(tmp_path):
    twins = "8yn0iYCKYHlIj4-BwPqk", "GReLUrM4wMqfg9yzV3KQ"  # a known collision of FNV-1a
    log = tmp_path / "log.csv"
    log.write_text("user_id,track_id,timestamp\n" + "".join(f"u,{id},2024-03-01T10:00:01\n" for id in twins))
    with pytest.raises(MctaError, match=f"{twins[0]}.*{twins[1]}"):
        run_day(load_settings([f"logs.path={log}", "engine.kind=inline"]), None, date(2024, 4, 1))


def started(tmp_path, **files):
    for name, rows in files.items():
        (tmp_path / "logs").mkdir(exist_ok=True)
        (tmp_path / "logs" / f"{name}.csv").write_text(rows)
    settings = load_settings([f"logs.path={tmp_path / 'logs'}", "engine.kind=inline"])
    erasures = load_erasures(settings)
    return settings, open_place(settings.store_url), parse_logs(settings, erasures)


def test_sources_reach_the_steps_as_codes_and_a_log_without_them_is_all_own_choice(tmp_path):
    words = ["for_you", "Mix_12", "radio", "search", "", "New Artists"]
    _, store, logs = started(
        tmp_path,
        a="user_id,track_id,timestamp,source\n" + "".join(f"a,{w}x,1710000001,{w}\n" for w in words),
        b="uid,item_id,timestamp,is_organic\nb,x,1710000001,1\nb,y,1710000001,0\nb,z,1710000001,\n",
        c="user_id,track_id,timestamp\nc,x,1710000001\n",
    )
    listeners, (starts, records) = unpack_log(read_log_rows(store, logs, EVERYONE), [], LATER)
    found = {
        user: [Source(code).name for code in codes]
        for user, codes in zip(listeners["user_id"], np.split(records["source"], starts[1:-1]), strict=True)
    }
    assert found == {
        "a": ["for_you", "mix", "radio", "own", "own", "new_artists"],
        "b": ["own", "served", "own"],
        "c": ["own"],
    }


def test_impressions_are_kept_apart_from_listening_and_are_forgotten_with_their_listener(tmp_path):
    head = "user_id,track_id,timestamp,event\n"
    settings, store, logs = started(
        tmp_path,
        mixed=f"{head}ann,a,1710000001,play\nann,b,1710000002,shown\nbob,b,1710000003,impression\n",
        shown=f"{head}bob,c,1710000004,impression\n",
    )
    assert read_log_rows(store, logs, EVERYONE)["user_id"].to_list() == ["ann"]
    assert sorted(read_impressions(store, logs, EVERYONE)["user_id"]) == ["ann", "bob", "bob"]
    forget(settings, ["bob"])
    assert not store.files("sources")
    logs = [log for log in started(tmp_path)[2] if log.shown]
    assert read_impressions(store, logs, EVERYONE)["user_id"].to_list() == ["ann"]


def test_tracks_gathered_file_by_file_are_those_gathered_at_once(tmp_path, monkeypatch):
    rng, logs, read = np.random.default_rng(0), tmp_path / "logs", []
    logs.mkdir()
    monkeypatch.setattr(
        gathering, "read_names", lambda s, some: read.append(len(some)) or read_names(s, some)
    )

    def gathered(home):
        settings = load_settings([f"logs.path={logs}", f"home={tmp_path / home}", "engine.kind=inline"])
        erasures = load_erasures(settings)
        file = gathering.gather_heard(settings, erasures, parse_logs(settings, erasures), None)
        return pl.read_parquet(open_place(settings.store_url).read(f"{file.folder}/heard.parquet"))

    for day in (3, 1, 4, 2):
        names = rng.choice(["", "", "A", "B"], (20, 2))
        lines = [
            f"u{n},t{rng.integers(15)},2025-03-0{day} 10:0{n % 3},{a},{b}" for n, (a, b) in enumerate(names)
        ]
        (logs / f"{day}.csv").write_text("\n".join(["user_id,track_id,timestamp,title,artist", *lines]))
        assert gathered("daily").equals(gathered(f"once-{day}"))
    (logs / "1.csv").unlink()
    assert gathered("daily").equals(gathered("fewer"))
    assert read[::2] == [1, 1, 1, 1, 2]

from datetime import UTC, date, datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcta_tasks import tables
from mcta_tasks.engine.packed_logs import pack_log, track_numbers, unpack_log
from mcta_tasks.errors import MctaError
from mcta_tasks.model.arrays import owners_of
from mcta_tasks.operations.publish import run_day
from mcta_tasks.settings import load_settings

HOUR = 3_600_000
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
        track_ids[track_numbers(records, track_ids)],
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

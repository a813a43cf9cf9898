"""How a parsed log file is stored: a row for each listener, with their events packed end to end.

Every run reads the whole year again. In this form that is little more than a copy.
"""

from collections.abc import Sequence
from datetime import date, datetime

import numpy as np
import polars as pl

from mcta_tasks.logs.duplicates import near_copies
from mcta_tasks.model.arrays import Array, Ragged, grouped, owners_of, starts_of, starts_where
from mcta_tasks.model.sampling import fingerprints, listener_hashes, mix, numbers_of
from mcta_tasks.tables import EVENT, LOG, TIME

# `track` is the fingerprint of the track's id, `ms` counts from 1970, and `source` is a `Source`.
RECORD = np.dtype([("track", "<u8"), ("ms", "<i8"), ("repeat", "<u2"), ("event", "u1"), ("source", "u1")])


def pack_log(events: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The listeners by hash, with their events; and the tracks, with when each was first heard."""
    (user_ids, user), (track_ids, track) = _numbered(events["user_id"]), _numbered(events["track_id"])
    ms, hashes = events["timestamp"].to_physical().to_numpy(), listener_hashes(user_ids)
    starts, rows = grouped(user, len(user_ids))
    records = np.zeros(len(rows), RECORD)
    records["track"], records["ms"] = fingerprints(track_ids)[track[rows]], ms[rows]
    for name in {"repeat", "event", "source"}.intersection(events.columns):
        records[name] = events[name].to_physical().to_numpy()[rows]
    log = pl.DataFrame({"user_id": user_ids, "hash": hashes, "events": Ragged(starts, records).packed()})
    return log[np.argsort(hashes, kind="stable")], _first_heard(track_ids, track, ms)


def heard_in(log: pl.DataFrame, track_ids: pl.Series) -> pl.DataFrame:
    """Those of these tracks that the listeners heard, and when they first did."""
    records = Ragged.unpacked(log["events"], RECORD).values
    track = numbers_of(records["track"], fingerprints(track_ids))
    return _first_heard(track_ids, track, records["ms"])


def _first_heard(track_ids: pl.Series, track: Array, ms: Array) -> pl.DataFrame:
    first = np.full(len(track_ids), never := np.iinfo(np.int64).max)
    np.minimum.at(first, track, ms)
    return pl.DataFrame({"track_id": track_ids, "first": first}).filter(first < never).cast({"first": TIME})


def digests_of(log: pl.DataFrame, names: pl.DataFrame) -> dict[str, int]:
    """For each ISO date, a sum of hashes of its events and names, which no order or split of rows changes."""
    starts, records = Ragged.unpacked(log["events"], RECORD)
    hashes = np.repeat(fingerprints(log["user_id"]), np.diff(starts))
    for name in RECORD.names or ():
        hashes = mix(hashes + records[name].astype(np.uint64))
    ms = np.concatenate([records["ms"], names["first"].to_physical()])
    return daily_sums(ms, np.concatenate([hashes, row_hashes(names)]))


def row_hashes(frame: pl.DataFrame) -> Array:
    """Of its text."""
    return mix(
        fingerprints(frame.select(pl.concat_str(pl.col(pl.String).fill_null(""), separator="\0")).to_series())
    )


def daily_sums(ms: Array, hashes: Array) -> dict[str, int]:
    days = ms // 86_400_000
    first = days.min() if len(days) else 0
    sums = np.zeros(days.max(initial=first) - first + 1, np.uint64)
    np.add.at(sums, days - first, hashes)
    return {str(np.datetime64(int(first + n), "D")): int(sums[n]) for n in np.flatnonzero(sums)}


def unpack_log(
    log: pl.DataFrame,
    without: Sequence[date],
    before: datetime,
    since: datetime | None = None,
    copies: bool = False,
) -> tuple[pl.DataFrame, Ragged]:
    """From the rows of any number of files: the listeners, by hash and id, and the RECORDs of each.

    Near copies are left out or, with `copies`, all else is. Equal records remain.
    """
    log = log.sort("hash", "user_id", maintain_order=True)
    starts, records = Ragged.unpacked(log["events"], RECORD)
    firsts = log["user_id"].ne_missing(log["user_id"].shift()).arg_true().to_numpy()
    listeners, starts = log.select("user_id", "hash")[firsts], np.append(starts[firsts], starts[-1])
    kept = records["ms"] < int(before.timestamp() * 1000)
    if since:
        kept &= records["ms"] >= int(since.timestamp() * 1000)
    if without:
        kept &= ~np.isin(records["ms"].astype("M8[ms]").astype("M8[D]"), np.array(without, "M8[D]"))
    columns = (records[name] for name in ("track", "ms", "event", "repeat"))
    kept &= near_copies(owners_of(starts), *columns) == copies
    if kept.all():
        return listeners, Ragged(starts, records)
    sizes = np.diff(starts_where(starts, kept))
    return listeners.filter(sizes > 0), Ragged(starts_of(sizes[sizes > 0]), _rows(records, kept))


def _rows(records: Array, kept: Array) -> Array:
    """As bytes, since NumPy copies records a field at a time."""
    return records.view(f"V{RECORD.itemsize}")[kept].view(RECORD)


def as_frame(log: Ragged) -> pl.DataFrame:
    """The table LOG, with the listener's row and the track's fingerprint for their ids."""
    records = log.values
    event = pl.Series(EVENT.categories, dtype=EVENT)[records["event"]]
    columns = owners_of(log.starts), records["track"], records["ms"], event, records["repeat"]
    return pl.DataFrame(dict(zip(LOG.schema, columns, strict=True))).cast({"timestamp": TIME})


def _numbered(ids: pl.Series) -> tuple[pl.Series, Array]:
    """The distinct ids, and each row's place among them. Polars would need two passes."""
    encoded = ids.rechunk().to_arrow().dictionary_encode()
    return pl.Series(encoded.dictionary), pl.Series(encoded.indices).to_numpy()

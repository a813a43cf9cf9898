"""The tracks in the logs, gathered once for a run and all its earlier dates."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime

import polars as pl

from mcta_tasks.code_stamp import code_stamp
from mcta_tasks.engine.erasures import Erasures
from mcta_tasks.engine.packed_logs import daily_sums, row_hashes
from mcta_tasks.engine.parsed_files import PARSED, HeardFile, LogFile, TracksFile, read_names, scan_tracks
from mcta_tasks.engine.reservations import reserve
from mcta_tasks.errors import Damaged
from mcta_tasks.settings import Settings
from mcta_tasks.store import Place, open_place
from mcta_tasks.store.checked import read_frame
from mcta_tasks.store.keys import key_of
from mcta_tasks.store.receipts import read_receipt, sizes_under, write_frames, write_receipt
from mcta_tasks.tables import NAMED

LOGGED = ("title", "artist")
FROM_THE_LOGS = ["track_id", "first", "logged_title", "title_since", "logged_artist", "artist_since"]


def gather_heard(
    settings: Settings, erasures: Erasures, logs: Sequence[LogFile], tracks: TracksFile | None
) -> HeardFile:
    store = open_place(settings.store_url)
    key = key_of(code_stamp(__name__), [log.folder for log in logs], tracks and tracks.digest)
    reserve(settings, [folder := erasures.folder(PARSED, key)])
    if not (receipt := read_receipt(store, f"{folder}/receipt.json", sizes_under(store, folder))):
        listed = scan_tracks(store, tracks).with_columns(listed=True)
        heard = (
            _gathered(store, logs).join(listed, on="track_id", how="left", maintain_order="left").collect()
        )
        named = heard.select(*NAMED).with_columns(pl.col("labels").list.join("|"))
        receipt = {
            "files": write_frames(store, {f"{folder}/heard.parquet": heard}),
            "code": code_stamp(__name__),
            "logs": [log.folder for log in logs],
            "digests": daily_sums(heard["first"].to_physical().to_numpy(), row_hashes(named))
            if tracks
            else {},
        }
        write_receipt(store, f"{folder}/receipt.json", receipt)
    return HeardFile(folder, receipt["digests"])


def read_heard(store: Place, file: HeardFile, before: datetime, more: Sequence[str] = ()) -> pl.DataFrame:
    """By id. Names come from the tracks file, and else from the logs' first naming of the track.

    `more` may name the rights, and `listed`, which is true for a track that is in the tracks file.
    """
    heard = read_frame(store, f"{file.folder}/heard.parquet").filter(pl.col("first") < before)
    names = (
        pl.coalesce(name, pl.when(pl.col(f"{name}_since") < before).then(f"logged_{name}")) for name in LOGGED
    )
    return heard.with_columns(names).select(*NAMED, *more)


def _gathered(store: Place, logs: Sequence[LogFile]) -> pl.LazyFrame:
    """What an earlier run gathered of these files stands for them, so a day reads only its new ones."""
    for file, own in _earlier(store, {log.folder for log in logs}):
        with suppress(Damaged):  # it was not reserved, and may have been pruned
            names = read_names(store, [log for log in logs if log.folder not in own]).collect()
            earlier = read_frame(store, file, FROM_THE_LOGS)
            again = earlier["track_id"].is_in(names["track_id"].implode())
            changed = _logged(pl.concat([names.lazy(), *_as_names(earlier.filter(again))], how="diagonal"))
            return earlier.filter(~again).lazy().merge_sorted(changed, "track_id")
    return _logged(read_names(store, logs))


def _earlier(store: Place, folders: set[str]) -> list[tuple[str, set[str]]]:
    """The gatherings of some of these parsed files, each with which; the fullest first."""
    sizes, found = sizes_under(store, PARSED), []
    for file in (name for name in sizes if name.endswith("/heard.parquet")):
        receipt = read_receipt(store, file.replace("heard.parquet", "receipt.json"), sizes) or {}
        if receipt.get("code") == code_stamp(__name__) and (own := set(receipt["logs"])) <= folders:
            found.append((file, own))
    return sorted(found, key=lambda gathering: -len(gathering[1]))


def _as_names(heard: pl.DataFrame) -> Iterator[pl.LazyFrame]:
    yield heard.lazy().select("track_id", "first")
    for name in LOGGED:
        yield (
            heard.lazy()
            .select("track_id", pl.col(f"logged_{name}").alias(name), first=f"{name}_since")
            .drop_nulls()
        )


def _logged(names: pl.LazyFrame) -> pl.LazyFrame:
    heard = names.group_by("track_id").agg(pl.min("first"))
    for name in LOGGED:
        firsts = names.drop_nulls(name).sort("first", name).unique("track_id", keep="first")
        first = firsts.select(
            "track_id", pl.col(name).alias(f"logged_{name}"), pl.col("first").alias(f"{name}_since")
        )
        heard = heard.join(first, on="track_id", how="left")
    return heard.sort("track_id")

"""Log files and the tracks file as the store has them, once they are parsed."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import polars as pl

from mcta_tasks.engine.packed_logs import RECORD, daily_sums, digests_of
from mcta_tasks.model.arrays import Ragged
from mcta_tasks.store import Place
from mcta_tasks.store.checked import as_arrow, from_arrow, read_pieces
from mcta_tasks.store.receipts import write_frames, write_receipt
from mcta_tasks.tables import HASHES, NAMES, TRACKS

PARSED = "sources"
# A chunk reads only the pieces that hold its listeners.
PIECES = 16
SMALLEST_PIECE, LARGEST_PIECE = 8192, 65_536
PACKED = pl.DataFrame(schema={"user_id": pl.String, "hash": pl.UInt32, "events": pl.Binary})


@dataclass(frozen=True)
class LogFile:
    folder: str
    rows: int
    left_out: dict[str, int]
    """Rows by reason."""
    days: dict[str, int]
    """Events by ISO date."""
    digests: dict[str, int]
    """A hash of its content on each of those days, forgotten listeners' included."""
    addresses: dict[str, int]
    """By ISO date, the rows left out for an id that is an e-mail or IP address."""
    bounds: list[int]
    """It is stored in pieces, each an equal range of listeners' hashes. These are their offsets."""
    files: dict[str, int]
    """The size of each of its files in the store."""
    shown: dict[str, int]
    """Impressions are kept apart, since they are no listening. By ISO date, a hash of those it has."""
    served: bool
    """Whether it says of any event that a list served it."""
    first: str
    """The ISO date of its first event. If it has none, the date in its name, or else nothing."""


@dataclass(frozen=True)
class TracksFile:
    folder: str
    digest: str
    modified: float


@dataclass(frozen=True)
class HeardFile:
    """Each track in the logs, with when it was first heard and all that names it."""

    folder: str
    digests: dict[str, int]
    """By ISO date, a hash of what the tracks file calls the tracks first heard then. So an earlier date's
    models outlast new rows and changes of rights."""


def events_by_day(logs: Sequence[LogFile], without: Collection[date]) -> dict[date, int]:
    counts = Counter[str]()
    for log in logs:
        counts.update(log.days)
    return {
        day: events for text, events in counts.items() if (day := date.fromisoformat(text)) not in without
    }


def write_log(
    store: Place,
    folder: str,
    listeners: pl.DataFrame,
    shown: pl.DataFrame,
    names: pl.DataFrame,
    heard: pl.DataFrame,
    facts: dict[str, Any],
) -> dict[str, Any]:
    """Store packed events and impressions. The receipt has `facts` about the file as it was read, too."""
    records = Ragged.unpacked(listeners["events"], RECORD).values
    names = names.join(heard, on="track_id", how="semi", maintain_order="left") if len(names) else names
    frames = {f"{folder}/names.parquet": pl.concat([names, heard], how="diagonal").select(*NAMES.schema)}
    frames |= {f"{folder}/impressions.parquet": shown} if len(shown) else {}
    count = max(min(PIECES, len(records) // SMALLEST_PIECE), len(records) // LARGEST_PIECE, 1)
    cuts = (listeners["hash"].cast(pl.Int64) * count // HASHES).search_sorted(pl.Series(range(count + 1)))
    pieces = [as_arrow(listeners[first:end]) for first, end in pairwise(cuts)]
    store.write(name := f"{folder}/events.pieces", data := b"".join(pieces))
    receipt = facts | {
        "files": write_frames(store, frames) | {name: len(data)},
        "bounds": [0, *accumulate(map(len, pieces))],
        "shown": digests_of(shown, names.clear()) if len(shown) else {},
        "served": bool(records["source"].any()),
        "days": daily_sums(records["ms"], np.ones(len(records), np.uint64)),
    }
    write_receipt(store, f"{folder}/receipt.json", receipt)
    return receipt


def read_log_rows(store: Place, logs: Sequence[LogFile], hashes: tuple[int, int]) -> pl.DataFrame:
    """The stored rows of the listeners from the first to the last of these hashes."""

    def pieces(log: LogFile) -> list[bytes]:
        first, last = (hashed * (len(log.bounds) - 1) // HASHES for hashed in hashes)
        return read_pieces(store, f"{log.folder}/events.pieces", log.bounds[first : last + 2])

    return from_arrow(_read_all(pieces, logs), PACKED).filter(pl.col("hash").is_between(*hashes))


def read_impressions(store: Place, logs: Sequence[LogFile], hashes: tuple[int, int]) -> pl.DataFrame:
    rows = _scan(store, logs, "impressions.parquet", PACKED)
    return rows.filter(pl.col("hash").is_between(*hashes)).collect()


def read_names(store: Place, logs: Sequence[LogFile]) -> pl.LazyFrame:
    return _scan(store, logs, "names.parquet", NAMES.empty())


def scan_tracks(store: Place, file: TracksFile | None) -> pl.LazyFrame:
    return (
        pl.scan_parquet(read_pieces(store, f"{file.folder}/tracks.parquet"))
        if file
        else TRACKS.empty().lazy()
    )


def _scan(store: Place, logs: Sequence[LogFile], name: str, empty: pl.DataFrame) -> pl.LazyFrame:
    files = _read_all(lambda log: read_pieces(store, f"{log.folder}/{name}"), logs)
    return pl.scan_parquet(files) if files else empty.lazy()


def _read_all(pieces: Callable[[LogFile], list[bytes]], logs: Sequence[LogFile]) -> list[bytes]:
    with ThreadPoolExecutor(8) as threads:
        return [piece for some in threads.map(pieces, logs) for piece in some]

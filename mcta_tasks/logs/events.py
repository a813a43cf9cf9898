from dataclasses import dataclass, field

import polars as pl

from mcta_tasks.logs.reasons import FAULTS, Reason
from mcta_tasks.settings.logs import Logs
from mcta_tasks.store import File
from mcta_tasks.tables import EVENT, LEFT_OUT, NAMES, TIME

__all__ = ["FAULTS", "VERSION", "ParsedLog", "Reason", "read_log"]
VERSION = 0


@dataclass(frozen=True)
class ParsedLog:
    events: pl.DataFrame
    names: pl.DataFrame
    left_out: pl.DataFrame
    rows: int
    columns: dict[str, str] = field(default_factory=dict)
    passed_over: bool = False


def read_log(file: File, settings: Logs) -> ParsedLog:
    with file.on_disk() as path:
        table = pl.read_parquet(path) if path.suffix == ".parquet" else pl.read_csv(path, infer_schema=False)
    time = pl.col("timestamp")
    events = table.select(
        pl.col("user_id", "track_id").cast(pl.String),
        (time.str.to_datetime(time_zone="UTC") if table["timestamp"].dtype == pl.String else time).cast(TIME),
        (pl.col("event") if "event" in table else pl.lit("play")).cast(EVENT).alias("event"),
        repeat=pl.lit(0, pl.UInt16),
    ).unique(maintain_order=True)
    return ParsedLog(events, NAMES.empty(), LEFT_OUT.empty(), len(events))

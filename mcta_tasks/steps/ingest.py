"""The recordings that the logs hold, which of them are one song, and whether their rows can be trusted."""

from datetime import timedelta

import polars as pl

from mcta_tasks import tables
from mcta_tasks.engine.inputs import Inputs
from mcta_tasks.engine.parsed_files import LogFile
from mcta_tasks.engine.run import Run
from mcta_tasks.engine.step import Step
from mcta_tasks.errors import MctaError
from mcta_tasks.gates.figures import Figures, Totals
from mcta_tasks.logs.reasons import FAULTS, FEWEST_ROWS, WIDESPREAD, Reason
from mcta_tasks.model.sampling import fingerprints
from mcta_tasks.model.songs import named_songs, one_for_each_song


def ingest(given: Inputs) -> tuple[pl.DataFrame, pl.DataFrame]:
    recordings = named_songs(given.heard())
    recordings = recordings.with_columns(key=fingerprints(recordings["track_id"]))
    if alike := recordings.filter(pl.col("key").is_duplicated())["track_id"].to_list():
        raise MctaError(
            f"The track ids {alike[0]!r} and {alike[-1]!r} have the same 64-bit hash. Rename one."
        )
    recordings = recordings.with_columns(track=pl.col("song").rank("dense") - 1)
    return recordings, one_for_each_song(recordings)


def figures(run: Run, totals: Totals) -> dict[str, Figures]:
    """Each file is judged by itself too, or a year of good days would hide a broken one."""
    past = [log for log in run.logs if log.first < str(run.as_of)]
    oldest = str(run.as_of - timedelta(run.settings.score.window_days))
    excluded = set(map(str, run.settings.exclude.dates))
    recent = [log for log in past if (max(log.days, default=log.first) or oldest) >= oldest]
    files = [
        (sum(log.left_out.get(why, 0) for why in FAULTS), log.rows, f"the file from {log.first or 'no date'}")
        for log in recent
        if {log.first, *log.days} - excluded
    ]
    files.append((sum(bad for bad, _, _ in files), sum(rows for _, rows, _ in files), "all the files"))
    share, worst = max((bad / max(rows, FEWEST_ROWS), name) for bad, rows, name in files)
    newest = {str(max(run.days)), str(run.as_of - timedelta(1))} - excluded
    return {
        "log": {
            "rejected_share": round(share, 4),
            "rejected_rows": files[-1][0],
            "identifying_ids": sum(_alarming_addresses(log, newest) for log in past),
            "worst_file": worst,
        }
    }


def _alarming_addresses(log: LogFile, newest: set[str]) -> int:
    """Those that are widespread in a file, or new. None is ever stored."""
    addresses = log.left_out.get(Reason.identifying_id, 0)
    widespread = addresses > WIDESPREAD * max(log.rows, FEWEST_ROWS)
    return addresses if widespread else sum(log.addresses.get(day, 0) for day in newest)


STEP = Step(
    ingest,
    "Read the logs",
    files=("names",),
    settings=("exclude.accounts", "exclude.dates"),
    writes=(tables.TRACK_IDS, tables.SONGS),
    figures=figures,
)

"""The tracks file's own gate. Rights from a file that passes it hold at once, whatever becomes of the run."""

from typing import Any

import polars as pl

from mcta_tasks.engine.heard import read_heard
from mcta_tasks.engine.parsed_files import scan_tracks
from mcta_tasks.engine.run import Run
from mcta_tasks.gates.figures import Figures
from mcta_tasks.gates.judge import Verdict, failures_in, judge
from mcta_tasks.serving.database import Database, query
from mcta_tasks.serving.rights import update_rights
from mcta_tasks.serving.snapshot import LIVE
from mcta_tasks.serving.versions import Version, current_version
from mcta_tasks.tables import RIGHTS

NAMED = f"""SELECT count(*) AS tracks, count(title) AS with_a_title, count(artist) AS with_an_artist
    FROM mcta_recordings WHERE {LIVE}"""


def describe_tracks(run: Run) -> dict[str, Any]:
    """For a version's report: how much is known of the tracks that were heard."""
    counts = read_heard(run.store, run.heard, run.instant, [*RIGHTS, "listed"]).select(
        tracks=pl.len(),
        in_the_tracks_file=pl.count("listed"),
        with_a_title=pl.count("title"),
        with_an_artist=pl.count("artist"),
        with_availability=pl.count("available"),
        with_an_explicit_flag=pl.count("explicit"),
        with_territories=pl.count("territories"),
        with_a_release_date=pl.count("release_date"),
        available=pl.col("available").fill_null(True).sum(),
    )
    return {
        "catalogue": counts.row(0, named=True),
        "tracks_modified": run.tracks_file.modified if run.tracks_file else 0,
    }


def settle_rights(db: Database, run: Run, described: dict[str, Any]) -> list[Verdict]:
    """An earlier date's run changes no rights, unless its file is newer than the current version's."""
    current = current_version(db)
    if (
        current
        and current.as_of > run.as_of
        and described["tracks_modified"] <= current.report.get("tracks_modified", 0)
    ):
        return []
    verdicts = []
    if not current or (current.as_of, current.report.get("catalogue")) != (run.as_of, described["catalogue"]):
        figures = _figures(_known(db, current), described["catalogue"])
        verdicts = judge(run, "publish", {"tracks": figures})
    if run.tracks_file and not failures_in(verdicts):
        listed = scan_tracks(run.store, run.tracks_file).select("track_id", *RIGHTS)
        update_rights(
            db, listed.with_columns(pl.col("available") | (not run.settings.lists.drop_unavailable))
        )
    return verdicts


def _known(db: Database, version: Version | None) -> dict[str, int]:
    if not version or "catalogue" in version.report:
        return version.report["catalogue"] if version else {}
    with db.writing() as connection:  # it is from format 1, which this migrates
        return query(connection, NAMED, version=version.number)[0]._asdict()


def _figures(old: dict[str, int], new: dict[str, int]) -> Figures:
    """A count that fell only because fewer tracks were heard is no loss."""
    kept = {
        name: round(min(1, new[name] / count / min(1, new["tracks"] / old["tracks"])), 4)
        for name, count in old.items()
        if count
    }
    available = kept.pop("available", None)
    share, name = min(((share, name) for name, share in kept.items()), default=(None, ""))
    return {"known_ratio": share, "available_ratio": available, "loss": name.replace("_", " ")}

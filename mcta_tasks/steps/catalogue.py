"""What may be served today: the chart and the new releases, and each one's recordings with their rights.

It is apart from `chart`, so that a change of rights retrains nothing.
"""

from datetime import timedelta

import polars as pl

from mcta_tasks import tables
from mcta_tasks.engine.inputs import Inputs
from mcta_tasks.engine.step import Step
from mcta_tasks.model.sampling import fingerprints
from mcta_tasks.model.songs import named_songs, one_for_each_song
from mcta_tasks.ranking.sources.releases import RELEASE_DAYS


def catalogue(given: Inputs) -> tuple[pl.DataFrame, pl.DataFrame]:
    file, chart, date = given.tracks_file(), given.read(tables.CHART), pl.col("release_date")
    heard = given.heard_with_rights().with_columns(given.read(tables.TRACK_IDS, columns=["key", "track"]))
    is_release = date.is_between(given.as_of - timedelta(RELEASE_DAYS), given.as_of, "right")
    unheard, songs = _numbered(_unheard(file, heard, is_release), heard, chart, is_release)

    available = pl.col("available").fill_null(True) | (not given.settings.lists.drop_unavailable)
    recordings = pl.concat([heard, unheard], how="diagonal_relaxed").with_row_index("recording")
    recordings = recordings.with_columns(open=available & (date <= given.as_of).fill_null(True))
    usual_first = pl.col("territories").fill_null("") != "", pl.col("title").str.len_chars(), "recording"
    usual = recordings.filter("open").select("track", "recording", "territories", "title")
    alone = usual["track"].is_unique()
    usual = pl.concat(
        [usual.filter(alone), usual.filter(~alone).sort(usual_first).unique("track", keep="first")]
    )
    ages = (
        recordings.drop_nulls("release_date")
        .group_by("track")
        .agg(release_age=(given.as_of - date.min()).dt.total_days())
    )
    tracks = pl.concat([chart, songs], how="diagonal_relaxed").with_columns(
        pl.col(tables.TALLIED).fill_null(0), track=pl.int_range(pl.len(), dtype=pl.Int32)
    )
    for known in (usual.select("track", "recording"), ages):
        tracks = tracks.join(known, on="track", how="left", maintain_order="left")
    return tracks, recordings


def _unheard(file: pl.LazyFrame, heard: pl.DataFrame, is_release: pl.Expr) -> pl.DataFrame:
    """The new releases, and what may be versions of those or of a recording that not all may hear."""
    restricted = ~pl.col("available") | pl.col("explicit") | (pl.col("territories") != "")
    wanting = pl.concat([heard.filter(restricted).drop("key", "track"), file.filter(is_release).collect()])
    if wanting.is_empty():
        return wanting
    stems = pl.struct(
        pl.col("artist", "title").str.to_lowercase().str.replace(r"\s*(\(|\[| - | f(ea)?t).*", "")
    ).hash()
    alike = pl.col("title").is_not_null() & stems.is_in(wanting.select(stems).to_series().implode())
    found = file.filter(is_release | alike | pl.col("isrc").is_in(wanting["isrc"].implode())).collect()
    return found.join(heard, on="track_id", how="anti").sort("track_id")


def _numbered(
    unheard: pl.DataFrame, heard: pl.DataFrame, chart: pl.DataFrame, is_release: pl.Expr
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Those that are versions of a charted track or of a release, with their `track`; and the releases."""
    if unheard.is_empty():
        return heard.clear(), chart.clear()
    unheard = unheard.with_columns(key=fingerprints(unheard["track_id"]))
    both = named_songs(pl.concat([heard, unheard], how="diagonal"))
    old, new = both[: len(heard)], both[len(heard) :]
    new = new.filter((pl.col("song") < len(heard)) | is_release.any().over("song"))
    is_known = pl.col("song") < len(heard)
    fresh = pl.when(~is_known).then("song").rank("dense").cast(pl.Int32) + len(chart) - 1
    new = new.with_columns(
        track=pl.coalesce(pl.lit(old["track"]).gather(pl.when(is_known).then("song")), fresh)
    )
    # The chart's spellings stand, whatever these add.
    spelt = (
        old.select("performer", charted=chart["performer"].gather(old["track"]))
        .drop_nulls()
        .unique("performer", keep="first")
    )
    songs = one_for_each_song(new.filter(~is_known)).join(
        spelt, on="performer", how="left", maintain_order="left"
    )
    return new.select(heard.columns), songs.with_columns(
        performer=pl.coalesce("charted", "performer")
    ).select(*tables.SONGS.schema)


STEP = Step(
    catalogue,
    "Add new releases and rights",
    files=("names", "tracks"),
    reads=(tables.TRACK_IDS, tables.CHART),
    settings=("lists.drop_unavailable",),
    writes=(tables.CATALOGUE, tables.RECORDINGS),
)

import polars as pl

from mcta_tasks import tables
from mcta_tasks.model.arrays import owners_of
from mcta_tasks.model.artists import similar_artists
from mcta_tasks.pipeline.inputs import read_pairs, sample_share, voters
from mcta_tasks.pipeline.run import Run


def artists(run: Run) -> pl.DataFrame:
    artist = run.read(tables.CHART, columns=["artist"])["artist"]
    number = artist.rank("dense")
    sample = []
    for chunk, listeners, chosen in voters(run, sample_share(run)):
        pairs = read_pairs(run, chunk)
        user = owners_of(pairs.starts)
        kept = chosen[user] & (pairs.score > 0)
        fans = pl.DataFrame({"user": user[kept], "track": pairs.track[kept]})
        fans = fans.with_columns(number=number.gather(fans["track"])).drop_nulls().unique(["user", "number"])
        sample.append(
            pl.DataFrame(
                {"user": listeners["user_id"].gather(fans["user"]), "artist": artist.gather(fans["track"])}
            )
        )
    return similar_artists(pl.concat(sample), run.settings.artists.neighbours)

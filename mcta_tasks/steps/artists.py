"""For each artist, the nearest others."""

import polars as pl

from mcta_tasks import tables
from mcta_tasks.engine.inputs import Inputs
from mcta_tasks.engine.step import Step
from mcta_tasks.model.arrays import owners_of
from mcta_tasks.steps.arrays import SAMPLED, read_pairs, sample_share, voters


def artists(given: Inputs) -> pl.DataFrame:
    from mcta_tasks.model.artists import similar_artists  # SciPy is slow to import

    artist = given.read(tables.SONGS, columns=["performer"])["performer"]
    number = artist.rank("dense")
    sample = []
    for chunk, listeners, chosen in voters(given, sample_share(given)):
        pairs = read_pairs(given, chunk)
        user = owners_of(pairs.starts)
        kept = chosen[user] & pairs.is_evidence
        fans = pl.DataFrame({"user": user[kept], "track": pairs.track[kept]})
        fans = fans.with_columns(number=number.gather(fans["track"])).drop_nulls().unique(["user", "number"])
        sample.append(
            pl.DataFrame(
                {"user": listeners["user_id"].gather(fans["user"]), "artist": artist.gather(fans["track"])}
            )
        )
    return similar_artists(pl.concat(sample), given.settings.artists.neighbours)


STEP = Step(
    artists,
    "Find similar artists",
    reads=SAMPLED,
    settings=("artists.neighbours",),
    writes=(tables.SIMILAR_ARTISTS,),
    weekly=True,
)

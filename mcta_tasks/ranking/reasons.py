"""Why a track is in a list. A reason is two phrases, each a number until it is shown.

A phrase's number is its subject, a track or a count, times the number of PHRASES, plus its place among them.
"""

from itertools import accumulate

import numpy as np
import polars as pl

from mcta_tasks.model.arrays import Array
from mcta_tasks.ranking.batch import Batch
from mcta_tasks.ranking.candidates import Candidates
from mcta_tasks.ranking.sources import SOURCES

PHRASES = ("", " and {artist}", *(phrase for source in SOURCES.values() for phrase in source.phrases))
NOTHING, AND = 0, 1
FIRST_PHRASE = dict(
    zip(SOURCES, accumulate((len(s.phrases) for s in SOURCES.values()), initial=2), strict=False)
)


def reasons_of(batch: Batch, shown: Candidates) -> tuple[Array, Array]:
    reason, also = np.zeros((2, len(shown.track)), np.uint32)
    for number, (name, source) in enumerate(SOURCES.items()):
        if len(rows := np.flatnonzero(shown.source == number)):
            found = source.reason(batch, shown.take(np.array([0, len(rows)]), rows))
            reason[rows] = np.asarray(found.subject) * len(PHRASES) + FIRST_PHRASE[name] + found.phrase
            also[rows] = np.where(np.asarray(found.also) < 0, NOTHING, found.also * len(PHRASES) + AND)
    return reason, also


def phrase_texts(phrases: Array, chart: pl.DataFrame) -> pl.DataFrame:
    subject, kind = np.divmod(phrases, len(PHRASES))
    title = pl.coalesce(pl.format("“{}”", "title"), pl.format("track {}", "track_id"))
    parts = chart.select("track_id", "title", "artist")[np.minimum(subject, len(chart) - 1)].select(
        kind=pl.Series(kind),
        times=(pl.Series(subject).cast(pl.String) + " times").replace(
            {"1 times": "once", "2 times": "twice"}
        ),
        track=pl.coalesce(pl.format("{} by {}", title, "artist"), title),
        artist=pl.coalesce("artist", title),
    )
    texts = (pl.when(pl.col("kind") == n).then(pl.format(text)) for n, text in enumerate(PHRASES) if text)
    return parts.select(phrase=pl.Series(phrases), text=pl.coalesce(*texts, pl.lit("")))

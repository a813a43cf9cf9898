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
    """Each phrase's text; and if that `names` a track, the track and what to say `otherwise`."""
    subject, kind = np.divmod(phrases, len(PHRASES))
    title, count = pl.format("“{}”", "title"), pl.col("subject").cast(pl.String)
    parts = chart.select("title", "lead")[np.minimum(subject, len(chart) - 1)].with_columns(
        phrase=phrases, subject=subject, kind=kind
    )
    parts = parts.with_columns(
        times=(count + " times").replace({"1 times": "once", "2 times": "twice"}),
        track=pl.coalesce(pl.format("{} by {}", title, "lead"), title),
        artist="lead",
    )
    texts = []
    for number, phrase in enumerate(PHRASES):
        forms = {form: pl.format(form) if "{" in form else pl.lit(form) for form in phrase.split("|")}
        plain = pl.coalesce(*(text for form, text in forms.items() if "{track}" not in form), pl.lit(""))
        text = pl.coalesce(*forms.values(), pl.lit(""))
        named = {
            "names": pl.when(text != plain).then("subject"),
            "otherwise": pl.when(text != plain).then(plain),
        }
        texts.append(parts.filter(kind=number).select("phrase", text=text, **named))
    return pl.concat(texts)

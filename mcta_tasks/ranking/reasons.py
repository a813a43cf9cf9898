"""Why a track is in a list. A reason is two phrases, each a number until it is shown.

A phrase's number is its subject, a track or a count, times the number of PHRASES, plus its place among them.
"""

from itertools import accumulate

import numpy as np
import polars as pl

from mcta_tasks.model.arrays import Array
from mcta_tasks.model.history import PLAYS_90
from mcta_tasks.model.kernels import kernel
from mcta_tasks.ranking.batch import Batch, once
from mcta_tasks.ranking.candidates import Candidates, track_of
from mcta_tasks.ranking.seeds import own_artist_of, own_artists
from mcta_tasks.ranking.sources import SOURCES, number_of
from mcta_tasks.spacing import SPAN

PHRASES = (
    "",
    " in the last {count} months",
    *(phrase for source in SOURCES.values() for phrase in source.phrases),
)
NOTHING, MONTHS = 0, 1
MOST_NAMED = 3
FIRST_PHRASE = dict(
    zip(SOURCES, accumulate((len(s.phrases) for s in SOURCES.values()), initial=2), strict=False)
)


def reasons_of(batch: Batch, shown: Candidates, name: str) -> tuple[Array, Array]:
    shown, subject, phrase, months = _most_telling(batch, shown), *np.zeros((3, len(shown.track)), np.uint32)
    for number, (source_name, source) in enumerate(SOURCES.items()):
        if len(rows := np.flatnonzero(shown.source == number)):
            found = source.reason(batch, shown.take(np.array([0, len(rows)]), rows))
            phrase[rows], subject[rows], months[rows] = FIRST_PHRASE[source_name] + found.phrase, *found[1:]
    if name in ("discover", "new_artists"):
        size, named = batch.catalogue.size, np.append(batch.catalogue.artist, -1)[track_of(batch, shown.via)]
        is_own = batch.catalogue.artist[shown.track] == named
        subject[too_often(shown.starts, np.where(shown.pair < 0, named, -1), is_own)] = (
            size  # who has no name
        )
    return subject * len(PHRASES) + phrase, np.where(months, months * len(PHRASES) + MONTHS, NOTHING)


def _most_telling(batch: Batch, shown: Candidates) -> Candidates:
    """That they play its artist says more than another artist's track does, unless they hardly play them."""
    artist_of, plays, favourite, artists_plays = _own(batch)
    artist, lead = own_artist_of(batch, shown.user, shown.track), shown.via
    favourite = favourite.take(artist)
    better = (favourite >= 0) & (shown.pair < 0) & (artist_of.take(lead) != artist)
    better &= artists_plays.take(artist) >= plays.take(lead)
    return shown._replace(
        source=np.where(better, number_of("artists"), shown.source), via=np.where(better, favourite, lead)
    )


@once
def _own(batch: Batch) -> list[Array]:
    """Each pair's artist and plays up to three, and each artist's favourite and plays. One more follows."""
    own, plays = own_artists(batch), batch.history[:, PLAYS_90]
    columns = own.of_pair, np.minimum(plays, 3), own.favourite, own.total(plays)
    return [np.pad(values, (0, 1), constant_values=-1) for values in columns]


@kernel
def too_often(starts: Array, artist: Array, is_own: Array) -> Array:
    """Which rows would name an artist for more than MOST_NAMED of a ten. The artist's own tracks go first."""
    found = np.zeros(len(artist), np.bool_)
    for group in range(len(starts) - 1):
        for first in range(starts[group], starts[group + 1], SPAN):
            end = min(first + SPAN, starts[group + 1])
            for row in range(first, end):
                before = 0
                for other in range(first, end):
                    before += (artist[other] == artist[row]) & (
                        other - SPAN * is_own[other] < row - SPAN * is_own[row]
                    )
                found[row] = artist[row] >= 0 and before >= MOST_NAMED
    return found


def phrase_texts(phrases: Array, chart: pl.DataFrame) -> pl.DataFrame:
    """Each phrase's text; and if that `names` a track, the track and what to say `otherwise`."""
    subject, kind = np.divmod(phrases, len(PHRASES))
    title, count = pl.format("“{}”", "title"), pl.col("subject").cast(pl.String)
    names = chart.select("title", "lead")
    parts = pl.concat([names, names.clear(1)])[np.minimum(subject, len(chart))].with_columns(
        phrase=phrases, subject=subject, kind=kind
    )
    parts = parts.with_columns(
        count=count,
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

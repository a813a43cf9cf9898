"""Why a track is in a list. A reason is two phrases, each a number until it is shown."""

from enum import IntEnum

import numpy as np
import polars as pl

from mcta_tasks.model.arrays import Array
from mcta_tasks.model.history import MONTH_PLAYS, PLAYS
from mcta_tasks.model.kernels import kernel
from mcta_tasks.model.scores import DOWNLOADED, LIKED, Pairs
from mcta_tasks.ranking.candidates import ARTISTS, CASCADE, TOGETHER, Candidates
from mcta_tasks.ranking.rules import Picks


class Phrase(IntEnum):
    """A phrase's number is its subject, a track or a count, times KINDS plus one of these."""

    nothing = 0
    popular = 1
    liked = 2
    downloaded = 3
    played_lately = 4
    played_before = 5
    heard = 6
    after_played = 7
    after_saved = 8
    more_from = 9
    taste = 10
    and_taste = 11


KINDS = len(Phrase)
TEXTS = {
    Phrase.nothing: "",
    Phrase.popular: "Popular right now",
    Phrase.liked: "You liked this",
    Phrase.downloaded: "You downloaded this",
    Phrase.played_lately: "You played this {times} in the last month",
    Phrase.played_before: "You played this {times}, over a month ago",
    Phrase.heard: "You have heard this before",
    Phrase.after_played: "Because you played {track}",
    Phrase.after_saved: "Because you saved {track}",
    Phrase.more_from: "More from {artist}, whom you listen to",
    Phrase.taste: "Because you listen to {artist}",
    Phrase.and_taste: " and {artist}",
}


def phrase_texts(phrases: Array, chart: pl.DataFrame) -> pl.DataFrame:
    subject = phrases // KINDS
    title = pl.coalesce(pl.format("“{}”", "title"), pl.format("track {}", "track_id"))
    parts = chart.select("track_id", "title", "artist")[np.minimum(subject, len(chart) - 1)].select(
        kind=pl.Series(phrases % KINDS),
        times=(pl.Series(subject).cast(pl.String) + " times").replace(
            {"1 times": "once", "2 times": "twice"}
        ),
        track=pl.coalesce(pl.format("{} by {}", title, "artist"), title),
        artist=pl.coalesce("artist", title),
    )
    texts = (
        pl.when(pl.col("kind") == int(kind)).then(pl.format(text)) for kind, text in TEXTS.items() if text
    )
    return parts.select(phrase=pl.Series(phrases), text=pl.coalesce(*texts, pl.lit("")))


@kernel
def reasons_of(
    picks: Picks, candidates: Candidates, pairs: Pairs, history: Array, leading: Array, first_point: int
) -> tuple[Array, Array]:
    """Each pick's reason comes from the source that put it forward."""
    reason, also = (
        np.full(len(picks.row), Phrase.popular.value, np.uint32),
        np.zeros(len(picks.row), np.uint32),
    )
    for i in range(len(reason)):
        row = picks.row[i]
        if row < 0:
            continue
        source, via = candidates.source[row], candidates.via[row]
        if candidates.pair[row] >= 0:
            own = candidates.pair[row]
            reason[i] = _own_history(
                history[own, MONTH_PLAYS], history[own, PLAYS], pairs.marks[pairs.starts[0] + own]
            )
        elif source == TOGETHER:
            kind = Phrase.after_played if history[via, PLAYS] else Phrase.after_saved
            reason[i] = pairs.track[pairs.starts[0] + via] * KINDS + kind.value
        elif source == ARTISTS:
            reason[i] = picks.track[i] * KINDS + Phrase.more_from.value
        elif source == CASCADE:
            first, second = leading[via - first_point, 0], leading[via - first_point, 1]
            reason[i] = first * KINDS + Phrase.taste.value
            also[i] = second * KINDS + Phrase.and_taste.value if second >= 0 else 0
    return reason, also


@kernel
def _own_history(lately: float, plays: float, marks: int) -> int:
    if lately > 1 or (lately and not marks & LIKED):
        return int(lately) * KINDS + Phrase.played_lately.value
    if marks & (LIKED | DOWNLOADED):
        return Phrase.liked.value if marks & LIKED else Phrase.downloaded.value
    return int(plays) * KINDS + Phrase.played_before.value if plays else Phrase.heard.value

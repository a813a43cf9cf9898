"""The listener's own tracks, by the days on which they played them."""

import numpy as np

from mcta_tasks.model.history import DAYS_30, MONTH_PLAYS, PLAYS, PLAYS_14
from mcta_tasks.model.scores import DOWNLOADED, LIKED
from mcta_tasks.ranking.batch import Batch
from mcta_tasks.ranking.candidates import (
    Candidates,
    Proposal,
    Reason,
    Source,
)
from mcta_tasks.ranking.search import best

PHRASES = (
    "You played this {times} in the last month",
    "You liked this",
    "You downloaded this",
    "You played this {times}, over a month ago",
    "You have heard this before",
)


def propose(batch: Batch) -> Proposal:
    history, catalogue = batch.history, batch.catalogue
    worth = catalogue.allowed[batch.pairs.track] * (
        np.float64(1e-9) + history[:, DAYS_30] + history[:, PLAYS_14]
    )
    rows = best(
        batch.tracks, batch.liked, worth, batch.settings.lists.length + batch.extra, catalogue.size
    ).values
    return Proposal(batch.owner[rows], batch.pairs.track[rows])


def reason(batch: Batch, shown: Candidates) -> Reason:
    lately, plays = batch.history[shown.pair, MONTH_PLAYS], batch.history[shown.pair, PLAYS]
    marks = batch.pairs.marks[shown.pair]
    liked, downloaded = marks & LIKED > 0, marks & DOWNLOADED > 0
    phrase = np.select([lately > liked, liked, downloaded, plays > 0], range(4), 4)
    return Reason(phrase, np.select([phrase == 0, phrase == 3], [lately, plays]).astype(int))


SOURCE = Source(propose, PHRASES, reason)

"""The listener's own tracks, those of their last visits and what used to follow their last plays."""

import numpy as np

from mcta_tasks.model.history import DAYS_30, FIRST_AGE, MONTH_PLAYS, PLAYS
from mcta_tasks.model.scores import DOWNLOADED, LIKED
from mcta_tasks.model.sequence import AFTER_LAST, AFTER_LATEST, LATELY_100, VISITS_3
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
    "You played this {times}",
    "You have heard this before",
)


def propose(batch: Batch) -> Proposal:
    sequence, catalogue = batch.sequences[0], batch.catalogue
    worth = batch.history[:, DAYS_30] / 4 + sequence[:, LATELY_100] + sequence[:, VISITS_3] + 1e-9
    worth = (worth + 3 * (sequence[:, AFTER_LAST] + sequence[:, AFTER_LATEST])) * catalogue.allowed[
        batch.pairs.track
    ]
    rows = best(
        batch.tracks, batch.liked, worth, batch.settings.lists.length + batch.extra, catalogue.size
    ).values
    return Proposal(batch.owner[rows], batch.pairs.track[rows], rows)


def reason(batch: Batch, shown: Candidates) -> Reason:
    lately, plays = batch.history[shown.pair, MONTH_PLAYS], batch.history[shown.pair, PLAYS]
    marks = batch.pairs.marks[shown.pair]
    liked, downloaded = marks & LIKED > 0, marks & DOWNLOADED > 0
    months = np.maximum(batch.history[shown.pair, FIRST_AGE].astype(int) // 30 + 1, 2)
    phrase = np.select([lately > liked, liked, downloaded, plays > 0], range(4), 4)
    return Reason(
        phrase, np.select([phrase == 0, phrase == 3], [lately, plays]).astype(int), months * (phrase == 3)
    )


SOURCE = Source(propose, PHRASES, reason)

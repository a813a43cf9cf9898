"""The listener's own tracks, those of their last visits and what used to follow their last plays."""

import numpy as np

from mcta_tasks.model.history import DAYS_30, FIRST_AGE, MONTH_PLAYS, PLAYS
from mcta_tasks.model.scores import DOWNLOADED, LIKED
from mcta_tasks.model.sequence import AFTER_LAST, AFTER_LATEST, LATELY_100, VISITS_3
from mcta_tasks.ranking.batch import Batch
from mcta_tasks.ranking.candidates import Candidates, Proposal, Reason, Source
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
    history = batch.history.take(shown.pair, axis=0)
    lately, plays, marks = history[:, MONTH_PLAYS], history[:, PLAYS], batch.pairs.marks[shown.pair]
    liked, downloaded = marks & LIKED > 0, marks & DOWNLOADED > 0
    months = np.maximum((history[:, FIRST_AGE] / 30).astype(np.int32) + 1, 2)
    phrase = np.where(lately > liked, 0, np.where(liked, 1, np.where(downloaded, 2, 3 + (plays == 0))))
    return Reason(phrase, lately * (phrase == 0) + plays * (phrase == 3), months * (phrase == 3))


SOURCE = Source(propose, PHRASES, reason)

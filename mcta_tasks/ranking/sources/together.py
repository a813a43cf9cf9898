"""New tracks that others play close to the listener's own, above all to those just found."""

from mcta_tasks.model.arrays import owners_of
from mcta_tasks.model.history import PLAYS
from mcta_tasks.ranking.batch import Batch
from mcta_tasks.ranking.candidates import Candidates, Proposal, Reason, Source
from mcta_tasks.ranking.search import spread
from mcta_tasks.ranking.seeds import OVERALL, seeds, views

PHRASES = (
    "Because you played {track}|Because you listen to {artist}|Often played with music that you play",
    "Because you saved {track}|Because you saved music by {artist}|Often played with music that you saved",
)


def propose(batch: Batch) -> Proposal:
    weight, most, links = (
        views(batch)[:, OVERALL],
        batch.settings.lists.length + batch.extra,
        batch.knowledge.neighbours,
    )
    found = spread(
        seeds(batch), batch.pairs.track, weight, links, batch.catalogue.allowed, most, batch.tracks
    )
    return Proposal(owners_of(found.starts), found.key, found.via)


def reason(batch: Batch, shown: Candidates) -> Reason:
    return Reason(batch.history[shown.via, PLAYS] == 0, batch.pairs.track[shown.via])


SOURCE = Source(propose, PHRASES, reason)

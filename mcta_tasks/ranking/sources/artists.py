"""The most played new tracks of the listener's leading artists."""

from mcta_tasks.model.arrays import owners_of
from mcta_tasks.ranking.batch import Batch
from mcta_tasks.ranking.candidates import Proposal, Source, because_of_lead
from mcta_tasks.ranking.search import best, first_unheard
from mcta_tasks.ranking.seeds import HABIT, OVERALL, own_artists

ARTISTS, TRACKS_EACH = 3, 4


def propose(batch: Batch) -> Proposal:
    own, catalogue = own_artists(batch), batch.catalogue
    worth = own.views[:, OVERALL] + own.views[:, HABIT]
    leading = best(own.artists, own.favourite >= 0, worth, ARTISTS + batch.extra // 10, catalogue.artists)
    user, artist = owners_of(leading.starts), own.artists.values[leading.values]
    found = first_unheard(batch.tracks, user, catalogue.by_artist, artist, TRACKS_EACH, catalogue.size)
    row = owners_of(found.starts)
    return Proposal(user[row], catalogue.by_artist.values[found.values], own.favourite[leading.values[row]])


SOURCE = Source(
    propose, ("More from {artist}, whom you listen to|By an artist whom you listen to",), because_of_lead
)

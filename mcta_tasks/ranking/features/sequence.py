"""Where a candidate comes in the order of the listener's own plays."""

from mcta_tasks.model.sequence import SEQUENCE
from mcta_tasks.ranking.candidates import Feature, Values

FEATURE = Feature(
    "the order of their plays",
    SEQUENCE,
    lambda batch, found: Values(batch.sequences[0], found.pair),
    ("familiar",),
)

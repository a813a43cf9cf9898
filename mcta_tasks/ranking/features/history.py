"""The listener's own plays of a candidate."""

from mcta_tasks.model.history import HISTORY
from mcta_tasks.ranking.candidates import Feature, Values

FEATURE = Feature(
    "their own plays of it", HISTORY, lambda batch, found: Values(batch.history, found.pair), ("familiar",)
)

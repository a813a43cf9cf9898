"""How the listener comes back to tracks, whatever the candidate."""

from mcta_tasks.model.sequence import MANNER
from mcta_tasks.ranking.candidates import Feature, Values

FEATURE = Feature("their habits", MANNER, lambda batch, found: Values(batch.sequences[1], found.user))

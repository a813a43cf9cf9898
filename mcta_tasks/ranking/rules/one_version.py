"""Two versions of one artist's title, such as a remix and the original, are never among ten in a row."""

from mcta_tasks.ranking.candidates import Limit, Rule

RULE = Rule(limit=lambda batch, candidates, name: Limit(batch.catalogue.work.take(candidates.track), 1))

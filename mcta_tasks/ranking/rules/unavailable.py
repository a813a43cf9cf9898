"""No list has a track that the tracks file marks as unavailable."""

from mcta_tasks.model.arrays import column
from mcta_tasks.ranking.candidates import Rule

RULE = Rule(allows=lambda chart, settings: column(chart, "available") | (not settings.lists.drop_unavailable))

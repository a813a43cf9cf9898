"""No list has a track whose every recording is unavailable, or not yet released."""

from mcta_tasks.ranking.candidates import Rule

RULE = Rule(allows=lambda chart, settings: chart["recording"].is_not_null().to_numpy())

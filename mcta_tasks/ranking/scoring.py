"""From a batch of listeners to their candidates, each with a score between 0 and 1."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from mcta_tasks.model.arrays import Array, best_first, owners_of
from mcta_tasks.model.cascade import Reached, match_points, reach_tracks
from mcta_tasks.model.history import history_of
from mcta_tasks.ranking.candidates import CASCADE, SOURCES, Candidates, gather
from mcta_tasks.ranking.features import features_of
from mcta_tasks.ranking.forest import Forest
from mcta_tasks.ranking.knowledge import Knowledge, Listeners
from mcta_tasks.ranking.ranker import score_of
from mcta_tasks.ranking.seeds import seed_weights
from mcta_tasks.settings import Settings

CASCADE_DEPTH = 20


class Batch:
    """What is worked out on the way, kept for the lists, their reasons, training and `mcta explain`."""

    def __init__(self, listeners: Listeners, knowledge: Knowledge, settings: Settings) -> None:
        self.knowledge, self.settings = knowledge, settings
        self.pairs, self.points = listeners.pairs, listeners.points
        self.history = history_of(self.pairs, listeners.events)
        shared = knowledge.vectors, knowledge.merged.centres, knowledge.shortlists
        self.matches = match_points(self.pairs, self.points, *shared, settings.merge.exact)

    @cached_property
    def candidates(self) -> Candidates:
        if self.settings.ranker.method != "cascade":
            return self._gathered[0]
        starts, track, _, point = self._alone
        return Candidates(starts, track, np.full_like(track, -1), np.full_like(track, CASCADE), point)

    @cached_property
    def features(self) -> dict[str, tuple[Array, Array]]:
        return features_of(self.pairs, self.history, *self._gathered, self.knowledge)

    def ranked(self, rankers: Mapping[str, Forest]) -> tuple[Array, Array]:
        """The candidates' rows, each listener's best first, and their scores by row."""
        starts = self.candidates.starts
        if self.settings.ranker.method == "cascade":
            # The score itself can underflow, so it is shown as a share of the listener's best.
            log_score = self._alone.log_score
            shares = np.exp(log_score - log_score[starts[owners_of(starts)]])
            return np.arange(starts[-1]), shares.astype(np.float32)
        scores = np.empty(starts[-1], np.float32)
        for kind, (rows, features) in self.features.items():
            scores[rows] = score_of(kind, rankers.get(kind), features)
        return best_first(starts, scores), scores

    @cached_property
    def _gathered(self) -> tuple[Candidates, Array]:
        use = np.array([source not in self.settings.ranker.without for source in SOURCES])
        own = self.pairs, self.history, seed_weights(self.pairs, self.history)
        shared = self.knowledge.catalogue, self.knowledge.neighbours
        return gather(
            *own, self._reach(CASCADE_DEPTH * int(use[CASCADE])), *shared, use, self.settings.lists.length
        )

    @cached_property
    def _alone(self) -> Reached:
        lists = self.settings.lists
        return self._reach(lists.length * (3 if lists.artist_cap or lists.for_you_artist_cap else 1))

    def _reach(self, depth: int) -> Reached:
        merged, allowed = self.knowledge.merged, self.knowledge.catalogue.allowed
        return reach_tracks(self.pairs, self.points, self.matches, merged, allowed, depth)

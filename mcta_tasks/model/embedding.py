"""Track vectors, learnt from sessions as word vectors are from sentences."""

import math

import numpy as np

from mcta_tasks.model.arrays import Array, Ragged, has_vector, owners_of, starts_where, unit
from mcta_tasks.model.factors import sums
from mcta_tasks.model.sampling import stir
from mcta_tasks.model.scores import HOUR
from mcta_tasks.model.together import Neighbours
from mcta_tasks.settings.model import Embedding
from mcta_tasks.tables import HASHES

LONGEST_SESSION = 1_000  # or a player left running would be sampled all or not at all
FEWEST_PASSES, MOST_PASSES = 5, 100
SMALL_LOG = 200_000
# Healthy vectors have about 0.05% of their pairs above this cosine; collapsed ones have 90%.
CROWDED_COSINE, SPREAD = 0.86, 0.05
RETRAININGS = 2


def sessions_of(starts: Array, track: Array, age: Array) -> Ragged:
    """Cut each listener's plays where an hour passes, and wherever a piece would grow too long."""
    opens = np.concatenate([[True], age[:-1] - age[1:] >= HOUR, [True]])[: len(age) + 1]
    opens[starts] = True
    bounds = np.flatnonzero(opens)
    if np.diff(bounds).max(initial=0) > LONGEST_SESSION:
        opens[:-1] = (np.arange(len(age)) - bounds[owners_of(bounds)]) % LONGEST_SESSION == 0
    return Ragged(np.flatnonzero(opens), track)


def thinned(sessions: Ragged, luck: Array, plays: Array, settings: Embedding) -> Array:
    """Which sessions to train on: all of a modest log, and of a large one mostly those with rare tracks.

    `luck` is a number for each session that does not depend on the chunks.
    """
    quota = settings.sightings / FEWEST_PASSES
    if plays.sum() <= max(SMALL_LOG, 2 * quota * np.count_nonzero(plays)) or not len(luck):
        return np.ones(len(luck), bool)
    need = (quota * (plays > 0) / np.maximum(plays, 1)).astype(np.float32)[sessions.values]
    chance = np.add.reduceat(need, sessions.starts[:-1]) / np.diff(sessions.starts)
    return stir(luck + settings.seed) < chance * HASHES


def learn_vectors(sessions: Ragged, plays: Array, settings: Embedding) -> tuple[Array, Array]:
    """The tracks that get a vector, and their vectors. Unless the passes are set, train until they spread."""
    min_count = settings.min_count if plays.sum() > SMALL_LOG else min(2, settings.min_count)
    wanted = plays[sessions.values] >= min_count
    sessions = Ragged(starts_where(sessions.starts, wanted), sessions.values[wanted])
    usable = np.flatnonzero(np.diff(sessions.starts) > 1)
    sessions = sessions.select(np.random.default_rng(settings.seed).permutation(usable))
    tracks, words = np.unique(sessions.values, return_inverse=True)
    if len(tracks) < 2:
        return tracks[:0], np.zeros((0, settings.size), np.float32)

    enough = math.ceil(settings.sightings * len(tracks) / len(words))
    passes = settings.passes or min(max(enough, FEWEST_PASSES), MOST_PASSES)
    for attempt in range(1 if settings.passes else 1 + RETRAININGS):
        vectors = _train(Ragged(sessions.starts, words.astype(np.int32)), passes * 3**attempt, settings)
        vectors = vectors - vectors.mean(axis=0) if settings.centre else vectors
        if crowding(vectors) <= SPREAD:
            break
    return tracks, vectors


def crowding(vectors: Array) -> float:
    """The share of pairs of tracks that are nearly the same direction, in an even sample."""
    sample = unit(vectors[:: 1 + len(vectors) // 1000])
    pairs = (sample @ sample.T)[np.triu_indices(len(sample), 1)]
    return float(np.mean(pairs > CROWDED_COSINE)) if len(pairs) else 0.0


def fold_in(vectors: Array, newer: Array, links: Neighbours) -> None:
    """Give each `newer` track that has no vector the weighted mean of those that it is played with."""
    present = has_vector(vectors)
    own = links.select(tracks := np.flatnonzero(newer & ~present))
    own = own.where(present[own.track])
    owner = owners_of(own.starts)
    share = own.weight / np.bincount(owner, own.weight)[owner]
    vectors[tracks] = sums(Ragged(own.starts, own.track), share.astype(np.float32), vectors)


def _train(sessions: Ragged, passes: int, settings: Embedding) -> Array:
    from mcta_tasks.model.glove import train_glove  # they need SciPy, which a usual day can do without
    from mcta_tasks.model.word2vec import train_word2vec

    return (train_glove if settings.method == "glove" else train_word2vec)(sessions, passes, settings)

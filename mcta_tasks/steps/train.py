"""The rankers. They learn from the candidates of earlier days, made with only what was known then."""

from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl

from mcta_tasks import tables
from mcta_tasks.engine.inputs import Inputs
from mcta_tasks.engine.step import Step
from mcta_tasks.model.arrays import (
    Array,
    Ragged,
    column,
    end_to_end,
    owners_of,
    some_groups,
    starts_of,
    starts_where,
)
from mcta_tasks.model.factors import Factors, factors_of, learn_factors
from mcta_tasks.model.history import history_of
from mcta_tasks.model.popularity import tally
from mcta_tasks.model.scores import DAY, DOWNLOAD, LIKE, PLAY, Events, Log, Pairs, track_scores
from mcta_tasks.model.together import Neighbours, played_together
from mcta_tasks.ranking.batch import Knowledge, Listeners
from mcta_tasks.ranking.catalogue import Catalogue, artists_of
from mcta_tasks.ranking.ranker import Examples, examples_of, fit
from mcta_tasks.settings.model import Lists
from mcta_tasks.steps.arrays import SAMPLED, count_events, plays_of, popularity_of, read_log, voters
from mcta_tasks.steps.batches import batches_of
from mcta_tasks.steps.chart import chart_of
from mcta_tasks.steps.factorise import liked_by

TRAINING_EVENTS, ENOUGH_LISTS = 2_500_000, 16_000
# A training date needs a past that resembles today's.
TRAINING_SHARE = 0.25
# So many days share their neighbours and factors, as the days of a week do in serving.
MODEL_DAYS = 14


def train(given: Inputs) -> pl.DataFrame:
    settings, found = given.settings.ranker, defaultdict[str, list[Examples]](list)
    for kind, examples in all_examples(given) if settings.method == "learned" else ():
        found[kind].append(examples)

    def learn(kind: str) -> tuple[str, ...]:
        model = fit(kind, Examples(*map(np.concatenate, zip(*found[kind], strict=True))), settings.trees)
        return (kind, *model) if model else ()

    with ThreadPoolExecutor() as threads:  # the whole run waits for this step, so another core is free
        rankers = list(filter(None, threads.map(learn, found)))
    return pl.DataFrame(rankers, tables.RANKERS.schema, orient="row")


def all_examples(given: Inputs) -> Iterator[tuple[str, Examples]]:
    # The rules of the lists come after the ranker, and must not change it.
    settings, (log, songs) = given.settings.model_copy(update={"lists": Lists()}), _sample(given)
    played = _played(log, settings.ranker.label_days, settings.ranker.dates)
    artists, modelled = artists_of(songs), 0
    for ago in sorted(played, reverse=True):
        users, past = _before(log, ago)
        pairs, events = track_scores(past, np.arange(len(songs)), settings.score)
        if not modelled or ago <= modelled - MODEL_DAYS:
            modelled, models = ago, _models(pairs, events, len(songs))
        tallies = tally(pairs, history_of(pairs, events), np.ones(len(users), bool), len(songs))
        chart = chart_of(songs, popularity_of(tallies), len(users))
        knowledge = Knowledge(Catalogue(chart, np.ones(len(songs), bool), artists), *models)
        back = np.flatnonzero(np.isin(users, played[ago] >> 32))
        listeners = Listeners.of(Pairs(*some_groups(pairs, back)), Events(*some_groups(events, back)))
        for first, batch in batches_of(listeners, knowledge, settings):
            yield from examples_of(batch, users[back[first:]], played[ago])


def _sample(given: Inputs) -> tuple[Log, pl.DataFrame]:
    """Some voters' log, by song, and only its songs: each date would pay for the rest of the catalogue."""
    sample = voters(given, min(1.0, TRAINING_EVENTS / count_events(given)))
    logs = [some_groups(read_log(given, n)[1], np.flatnonzero(chosen)) for n, _, chosen in sample]
    log, track_of = Log(*end_to_end(logs)), column(given.read(tables.TRACK_IDS), "track")
    heard, song = np.unique(track_of[log.recording], return_inverse=True)
    return log._replace(recording=song.astype(np.int32)), given.read(tables.SONGS)[heard]


def _played(log: Log, label_days: int, dates: int) -> dict[int, Array]:
    """For each training date, by its days ago: each later hit's listener and track, in one number."""
    period, user = (log.age - 1) // (label_days * DAY), owners_of(log.starts).astype(np.int64)
    earlier = len(period) - np.bincount(period, minlength=dates).cumsum()
    rows = np.flatnonzero((period < dates) & (log.say > 0) & np.isin(log.event, (PLAY, LIKE, DOWNLOAD)))
    hits, period, found, lists = user[rows] << 32 | log.recording[rows], period[rows], {}, 0
    for n in range(dates):
        if lists >= ENOUGH_LISTS or earlier[n] <= TRAINING_SHARE * len(user):
            break
        if len(own := np.unique(hits[period == n])):
            found[(n + 1) * label_days] = own
            lists += len(np.unique(own >> 32))
    return found


def _before(log: Log, days: int) -> tuple[Array, Log]:
    """The listeners who were known so many days ago, and their log then."""
    kept = log.age > days * DAY
    sizes = np.diff(starts_where(log.starts, kept))
    past = Log(starts_of(sizes[sizes > 0]), *(values[kept] for values in log[1:]))
    return np.flatnonzero(sizes), past._replace(age=past.age - days * DAY)


def _models(pairs: Pairs, events: Events, tracks: int) -> tuple[Neighbours, Factors]:
    everyone = np.ones(len(pairs.starts) - 1, bool)
    starts, track, plays = liked_by(pairs, events, everyone)
    together = played_together(*plays_of(pairs, events, everyone), np.zeros(tracks))
    return together, factors_of(*learn_factors(Ragged(starts, track), plays, tracks), tracks)


STEP = Step(
    train,
    "Train the ranker",
    files=("logs",),
    reads=SAMPLED,
    settings=("ranker", "score"),
    writes=(tables.RANKERS,),
    weekly=True,
)

"""The rankers, which learn from the same steps run earlier: those have not seen what they must predict."""

import math
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta

import numpy as np
import polars as pl

from mcta_tasks import tables
from mcta_tasks.engine.calendar import events_between
from mcta_tasks.engine.inputs import Inputs
from mcta_tasks.engine.step import Scope, Step
from mcta_tasks.model.arrays import column, owners_of
from mcta_tasks.model.scores import DAY, DOWNLOAD, LIKE, PLAY, pair_rows
from mcta_tasks.ranking.catalogue import Catalogue
from mcta_tasks.ranking.features import KINDS, features_of
from mcta_tasks.ranking.ranker import Examples, fit
from mcta_tasks.ranking.sources import candidates_of
from mcta_tasks.settings import Settings
from mcta_tasks.settings.model import Lists
from mcta_tasks.steps.arrays import LISTENING, read_events, read_pairs, voters
from mcta_tasks.steps.batches import RANKED_BY, RANKED_FROM, batches_of, read_knowledge, read_listeners

SAMPLED_LISTENERS = 12_000  # shared between the training dates
TRAINING_EVENTS = 2_000_000
# A training date needs a past that resembles today's, and something to predict.
TRAINING_SHARE = 0.25
FEWEST_LABELS, ENOUGH_LABELS = 3_000, 300_000


def training_scopes(days: Mapping[date, int], as_of: date, settings: Settings) -> list[Scope]:
    """Vectors are dear, so these all use those of the earliest. Of a large log they read a part."""
    ranker, events = settings.ranker, sum(days.values())
    chosen, labels = [], 0
    for day in (as_of - timedelta(ranker.label_days * n) for n in range(1, ranker.dates + 1)):
        if labels >= ENOUGH_LABELS or events_between(days, date.min, day) < TRAINING_SHARE * events:
            break
        if (later := events_between(days, day, day + timedelta(ranker.label_days))) >= FEWEST_LABELS:
            chosen.append(day)
            labels += later
    share = 0.5 ** int(math.log2(max(1, events / TRAINING_EVENTS)))
    return [Scope(day, min(chosen), share) for day in chosen if ranker.method == "learned"]


def train(given: Inputs) -> pl.DataFrame:
    found = [examples for earlier in given.earlier for examples in examples_of(given, earlier)]

    def learn(kind: str) -> tuple[str, ...]:
        parts = (examples for name, examples in found if name == kind)
        model = fit(
            kind, Examples(*map(np.concatenate, zip(*parts, strict=True))), given.settings.ranker.trees
        )
        return (kind, *model) if model else ()

    with ThreadPoolExecutor() as threads:  # the whole run waits for this step, so another core is free
        rankers = list(filter(None, threads.map(learn, KINDS if found else ())))
    return pl.DataFrame(rankers, tables.RANKERS.schema, orient="row")


def examples_of(given: Inputs, earlier: Inputs) -> Iterator[tuple[str, Examples]]:
    """The candidates as of an earlier day, and which were then played, for listeners who came back."""
    share = min(earlier.share, SAMPLED_LISTENERS / len(given.earlier) / given.rows(tables.LISTENERS))
    later = _played_after(given, earlier.as_of, share).join(earlier.read(tables.TRACK_IDS), on="track_id")
    # The rules of the lists come after the ranker, and must not change it.
    settings = given.settings.model_copy(update={"lists": Lists()})
    knowledge = read_knowledge(
        earlier, Catalogue(chart := earlier.read(tables.CHART), np.ones(len(chart), bool))
    )
    for chunk, names, chosen in voters(earlier, share):
        hits = later.join(names.with_row_index("user"), on="user_id")
        wanted = column(hits, "user").astype(np.int64) << 32 | column(hits, "track")
        chosen &= np.isin(np.arange(len(chosen)), wanted >> 32)
        for first, batch in batches_of(read_listeners(earlier, chunk), knowledge, settings):
            if not chosen[first:].any():
                break
            candidates = candidates_of(batch)
            user = first + candidates.user.astype(np.int64)
            played = pl.Series(user << 32 | candidates.track).is_in(wanted).to_numpy()
            for kind, (rows, features) in features_of(batch, candidates).items():
                kept = chosen[user[rows]]
                sizes = np.unique(user[rows[kept]], return_counts=True)[1]
                yield kind, Examples(features.T[kept], played[rows[kept]], sizes)


def _played_after(given: Inputs, day: date, share: float) -> pl.DataFrame:
    """The tracks that the sampled listeners played, liked or downloaded in the days from `day`."""
    oldest = (given.as_of - day).days * DAY
    newest = oldest - given.settings.ranker.label_days * DAY
    track_ids, played = given.read(tables.TRACK_IDS), []
    for chunk, listeners, _ in voters(given, share):
        pairs, log = read_pairs(given, chunk), read_events(given, chunk)
        kept = (log.age > newest) & (log.age <= oldest) & np.isin(log.event, (PLAY, LIKE, DOWNLOAD))
        rows = pair_rows(pairs, log.starts, log.pair)[kept]
        played.append(
            listeners.select("user_id")[owners_of(pairs.starts)[rows]].with_columns(track=pairs.track[rows])
        )
    return pl.concat(played).join(track_ids, on="track").drop("track")


STEP = Step(
    train,
    "Train the ranker",
    reads=LISTENING,
    earlier=training_scopes,
    reads_earlier=(*RANKED_FROM, tables.CHART),
    settings=RANKED_BY,
    writes=(tables.RANKERS,),
    weekly=True,
)

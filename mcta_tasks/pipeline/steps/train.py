from collections.abc import Iterator
from datetime import date

import numpy as np
import polars as pl

from mcta_tasks import tables
from mcta_tasks.model.arrays import Array, column, owners_of
from mcta_tasks.model.scores import DAY, DOWNLOAD, LIKE, PLAY, pair_rows
from mcta_tasks.pipeline.inputs import read_events, read_knowledge, read_listeners, read_pairs, voters
from mcta_tasks.pipeline.run import Run
from mcta_tasks.ranking.features import FEATURES
from mcta_tasks.ranking.ranker import FEWEST_LISTENERS, Examples, fit
from mcta_tasks.ranking.scoring import Batch

# The ranker learns from as many listeners as have this many events to predict.
LABEL_EVENTS = 60_000


def train(run: Run) -> pl.DataFrame:
    found = [examples for day in run.training_days for examples in examples_of(run, day)]
    rankers = []
    for kind in FEATURES:
        parts = [examples for name, examples in found if name == kind]
        listeners = sum(len(examples.sizes) for examples in parts)
        if listeners >= FEWEST_LISTENERS:
            examples = Examples(*map(np.concatenate, zip(*parts, strict=True)))
            model, slope, base = fit(kind, examples, run.settings.ranker.trees)
            rankers.append((kind, model, listeners, slope, base))
    return pl.DataFrame(rankers, tables.RANKERS.schema, orient="row")


def examples_of(run: Run, day: date) -> Iterator[tuple[str, Examples]]:
    """The candidates as of an earlier day, and which of them were then played."""
    earlier = run.at(day)
    share, later = _played_after(run, day)
    later = later.join(earlier.read(tables.TRACK_IDS).with_row_index("track"), on="track_id")
    knowledge = read_knowledge(earlier, drop_unavailable=False)
    settings = run.settings.model_copy(update={"lists": type(run.settings.lists)()})
    for chunk, names, chosen in voters(earlier, share):
        hits = later.join(names.with_row_index("user"), on="user_id")
        wanted = column(hits, "user").astype(np.int64) << 32 | column(hits, "track")
        for first, listeners in read_listeners(earlier, chunk).batches():
            if not chosen[first:].any():
                break
            batch = Batch(listeners, knowledge, settings)
            user = first + owners_of(batch.candidates.starts).astype(np.int64)
            played = np.isin(user << 32 | batch.candidates.track, wanted)
            for kind in FEATURES:
                rows, features = batch.features(kind)
                yield kind, _with_a_hit(features, played[rows] & chosen[user[rows]], user[rows])


def _with_a_hit(features: Array, played: Array, user: Array) -> Examples:
    """A listener who played none of their candidates says nothing about their order."""
    kept = np.isin(user, user[played])
    return Examples(features.T[kept], played[kept], np.unique(user[kept], return_counts=True)[1])


def _played_after(run: Run, day: date) -> tuple[float, pl.DataFrame]:
    """A share of the listeners, and the tracks that they played, liked or downloaded from `day` on."""
    oldest = (run.as_of - day).days
    newest = oldest - run.settings.ranker.label_days
    back = (run.as_of - pl.col("day")).dt.total_days()
    events = run.read(tables.DAYS).filter(back > newest, back <= oldest)["events"].sum()
    share, track_ids = min(1.0, LABEL_EVENTS / max(1, int(events))), run.read(tables.TRACK_IDS)["track_id"]
    played = []
    for chunk, listeners, _ in voters(run, share):
        pairs, log = read_pairs(run, chunk), read_events(run, chunk)
        kept = (
            (log.age > newest * DAY) & (log.age <= oldest * DAY) & np.isin(log.event, (PLAY, LIKE, DOWNLOAD))
        )
        rows = np.unique(pair_rows(pairs, log.starts, log.pair)[kept])
        user_id, track_id = listeners["user_id"][owners_of(pairs.starts)[rows]], track_ids[pairs.track[rows]]
        played.append(pl.DataFrame([user_id, track_id]))
    return share, pl.concat(played)

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import numpy as np
import polars as pl

from mcta_tasks import tables
from mcta_tasks.model.arrays import column, owners_of
from mcta_tasks.model.scores import DAY, DOWNLOAD, LIKE, PLAY, pair_rows
from mcta_tasks.pipeline.inputs import (
    count_listeners,
    read_events,
    read_knowledge,
    read_listeners,
    read_pairs,
    voters,
)
from mcta_tasks.pipeline.run import Run
from mcta_tasks.ranking.features import FEATURES
from mcta_tasks.ranking.ranker import Examples, fit
from mcta_tasks.ranking.scoring import Batch
from mcta_tasks.settings.model import Lists

SAMPLED_LISTENERS = 12_000  # shared between the training dates


def train(run: Run) -> pl.DataFrame:
    found = [examples for earlier in run.training_runs for examples in examples_of(run, earlier)]

    def learn(kind: str) -> tuple[str, ...]:
        parts = (examples for name, examples in found if name == kind)
        model = fit(kind, Examples(*map(np.concatenate, zip(*parts, strict=True))), run.settings.ranker.trees)
        return (kind, *model) if model else ()

    with ThreadPoolExecutor() as threads:  # the whole run waits for this step, so another core is free
        rankers = list(filter(None, threads.map(learn, FEATURES if found else ())))
    return pl.DataFrame(rankers, tables.RANKERS.schema, orient="row")


def examples_of(run: Run, earlier: Run) -> Iterator[tuple[str, Examples]]:
    """The candidates as of an earlier day, and which were then played, for listeners who came back."""
    share = min(earlier.share, SAMPLED_LISTENERS / len(run.training_runs) / count_listeners(run))
    later = _played_after(run, earlier.as_of, share).join(
        earlier.read(tables.TRACK_IDS).with_row_index("track"), on="track_id"
    )
    # The rules of the lists come after the ranker, and must not change it.
    knowledge, settings = read_knowledge(earlier, False), run.settings.model_copy(update={"lists": Lists()})
    for chunk, names, chosen in voters(earlier, share):
        hits = later.join(names.with_row_index("user"), on="user_id")
        wanted = column(hits, "user").astype(np.int64) << 32 | column(hits, "track")
        chosen &= np.isin(np.arange(len(chosen)), wanted >> 32)
        for first, listeners in read_listeners(earlier, chunk).batches():
            if not chosen[first:].any():
                break
            batch = Batch(listeners, knowledge, settings)
            user = first + owners_of(batch.candidates.starts).astype(np.int64)
            played = pl.Series(user << 32 | batch.candidates.track).is_in(wanted).to_numpy()
            for kind, (rows, features) in batch.features.items():
                kept = chosen[user[rows]]
                sizes = np.unique(user[rows[kept]], return_counts=True)[1]
                yield kind, Examples(features.T[kept], played[rows[kept]], sizes)


def _played_after(run: Run, day: date, share: float) -> pl.DataFrame:
    """The tracks that the sampled listeners played, liked or downloaded in the days from `day`."""
    oldest = (run.as_of - day).days * DAY
    newest = oldest - run.settings.ranker.label_days * DAY
    track_ids, played = run.read(tables.TRACK_IDS)["track_id"], []
    for chunk, listeners, _ in voters(run, share):
        pairs, log = read_pairs(run, chunk), read_events(run, chunk)
        kept = (log.age > newest) & (log.age <= oldest) & np.isin(log.event, (PLAY, LIKE, DOWNLOAD))
        rows = pair_rows(pairs, log.starts, log.pair)[kept]
        user_id, track_id = listeners["user_id"][owners_of(pairs.starts)[rows]], track_ids[pairs.track[rows]]
        played.append(pl.DataFrame([user_id, track_id]))
    return pl.concat(played)

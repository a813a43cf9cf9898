import numpy as np
import polars as pl

from mcta_tasks import tables
from mcta_tasks.model.points import Points, fade_rate
from mcta_tasks.pipeline.inputs import read_knowledge, read_listeners, read_rankers
from mcta_tasks.pipeline.items import pack
from mcta_tasks.pipeline.run import Run
from mcta_tasks.ranking.lists import LIST_KINDS, Lists, lists_of
from mcta_tasks.ranking.reasons import KINDS, Phrase
from mcta_tasks.ranking.scoring import Batch
from mcta_tasks.ranking.tastes import names_of

SHORTEST_MIX = 10


def recommend(run: Run, chunk: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    settings, chart, rankers = run.settings, run.read(tables.CHART), read_rankers(run)
    knowledge, listeners = read_knowledge(run, settings.lists.drop_unavailable), read_listeners(run, chunk)
    used = np.zeros(KINDS * max(len(chart), len(listeners.events.age) + 1), bool)
    used[[Phrase.nothing, Phrase.popular]] = True
    made, items = [], []
    for first, some in listeners.batches():
        for lists, shown in lists_of(Batch(some, knowledge, settings), rankers):
            used[shown.reason] = used[shown.also] = True
            made.append(lists._replace(user=first + lists.user))
            items.append(pack(*shown))
    phrases = pl.DataFrame({"phrase": np.flatnonzero(used)})
    if not made:
        return tables.LISTS.empty(), phrases

    rows = pl.DataFrame(dict(zip(Lists._fields, map(np.concatenate, zip(*made, strict=True)), strict=True)))
    user_ids = run.read(tables.LISTENERS, chunk)["user_id"]
    rows = rows.with_columns(
        user_ids[rows["user"]], pl.concat(items), list=pl.Series(LIST_KINDS)[rows["kind"]]
    )
    mixes = _describe(rows.filter(list="mix"), listeners.points, chart, run)
    rows = pl.concat([rows.filter(pl.col("list") != "mix"), mixes], how="diagonal")
    return rows.sort("user_id", "list"), phrases


def _describe(mixes: pl.DataFrame, points: Points, chart: pl.DataFrame, run: Run) -> pl.DataFrame:
    """Number each listener's mixes, name them, and say how their tastes fade."""
    length = pl.col("length")
    long_enough = length >= min(SHORTEST_MIX, run.settings.lists.mix_length)
    mixes = mixes.filter(long_enough | (pl.col("user").is_first_distinct() & (length > 0)))
    point = mixes["point"].to_numpy()
    return mixes.with_columns(
        list=pl.format("mix_{}", pl.col("user").cum_count().over("user")),
        eligible=length.cast(pl.Int32),
        name=names_of(mixes.select("first", "second").to_numpy(), chart),
        size=np.diff(points.member_starts)[point],
        share=points.share[point],
        age=points.idle[point],
        fade=fade_rate(run.settings.cluster.decay, points.share[point]),
    )

import numpy as np
import polars as pl

from mcta_tasks import tables
from mcta_tasks.model.points import Points, fade_rate
from mcta_tasks.pipeline.inputs import read_knowledge, read_listeners, read_rankers
from mcta_tasks.pipeline.items import pack
from mcta_tasks.pipeline.run import Run
from mcta_tasks.ranking.lists import Lists, lists_of
from mcta_tasks.ranking.reasons import KINDS, Phrase, phrase_texts
from mcta_tasks.ranking.scoring import Batch

SHORTEST_MIX = 10


def recommend(run: Run, chunk: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    settings, chart, rankers = run.settings, run.read(tables.CHART), read_rankers(run)
    knowledge, listeners = read_knowledge(run, settings.lists.drop_unavailable), read_listeners(run, chunk)
    used = np.zeros(KINDS * max(len(chart), len(listeners.events.age) + 1), bool)
    used[[Phrase.nothing, Phrase.popular]] = True
    frames = []
    for first, some in listeners.batches():
        for lists in lists_of(Batch(some, knowledge, settings), rankers):
            used[lists.reason] = used[lists.also] = True
            frames.append(_frame(lists, first))
    phrases = np.flatnonzero(used)
    texts = pl.DataFrame({"phrase": phrases, "text": phrase_texts(phrases, chart)})
    if not frames:
        return tables.LISTS.empty(), texts
    rows = pl.concat(frames)
    rows = rows.with_columns(run.read(tables.LISTENERS, chunk)["user_id"].gather(rows["user"]))
    mixes = _describe(rows.filter(list="mix"), listeners.points, chart, run)
    return pl.concat([rows.filter(pl.col("list") != "mix"), mixes], how="diagonal").sort(
        "user_id", "list"
    ), texts


def _frame(lists: Lists, first: int) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "user": first + lists.user,
            "list": lists.kind,
            "items": pack(lists.starts, lists.track, lists.reason, lists.also, lists.score),
            "length": np.diff(lists.starts),
            "eligible": lists.eligible,
            "point": lists.point,
            "first": lists.leading[:, 0],
            "second": lists.leading[:, 1],
        }
    )


def _describe(mixes: pl.DataFrame, points: Points, chart: pl.DataFrame, run: Run) -> pl.DataFrame:
    """Number each listener's mixes, name them, and say how their tastes fade."""
    length = pl.col("length")
    long_enough = length >= min(SHORTEST_MIX, run.settings.lists.mix_length)
    mixes = mixes.filter(long_enough | (pl.col("user").is_first_distinct() & (length > 0)))
    point = mixes["point"].to_numpy()
    label = pl.col("labels").list.first().str.to_titlecase()
    names = chart.select(
        pl.coalesce("artist", label, pl.format("Around {}", pl.coalesce("title", "track_id")))
    ).to_series()
    first, second = (names.gather(mixes[name].replace(-1, None)) for name in ("first", "second"))
    return mixes.with_columns(
        list=pl.format("mix_{}", pl.int_range(1, pl.len() + 1).over("user")),
        eligible=length.cast(pl.Int32),
        name=pl.concat_str(first, second.alias("second"), separator=" and ", ignore_nulls=True),
        size=np.diff(points.member_starts)[point],
        share=points.share[point],
        age=points.idle[point],
        fade=fade_rate(run.settings.cluster.decay, points.share[point]),
    )

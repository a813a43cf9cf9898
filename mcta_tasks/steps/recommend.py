"""Each listener's lists."""

import numpy as np
import polars as pl

from mcta_tasks import tables
from mcta_tasks.engine.inputs import Inputs
from mcta_tasks.engine.run import Run
from mcta_tasks.engine.step import Step
from mcta_tasks.gates.figures import ENOUGH_LISTENERS, Figures, Totals, ratio
from mcta_tasks.model.arrays import Array, Ragged
from mcta_tasks.model.history import NEVER
from mcta_tasks.model.kernels import kernel
from mcta_tasks.ranking.lists import lists_of
from mcta_tasks.ranking.profiles import profile_of
from mcta_tasks.ranking.ranker import forests_of
from mcta_tasks.ranking.reasons import PHRASES
from mcta_tasks.serving import items
from mcta_tasks.steps.batches import RANKED_FROM, batches_of, read_knowledge, read_listeners

COMMONEST = 5


def recommend(given: Inputs, chunk: int) -> tuple[pl.DataFrame, ...]:
    knowledge, listeners = read_knowledge(given), read_listeners(given, chunk)
    rankers, user_ids = forests_of(given.read(tables.RANKERS)), given.read(tables.LISTENERS, chunk)["user_id"]
    if given.arm:
        own = np.flatnonzero(given.serves(user_ids))
        listeners, user_ids = listeners.some(own), user_ids[own]
    subjects = 1 + np.diff(listeners.events.starts).max(initial=max(knowledge.catalogue.size, NEVER))
    used = np.zeros(len(PHRASES) * subjects, bool)
    made, profiles = [tables.LISTS.empty()], [tables.PROFILES.empty().drop("user_id", "arm")]
    for first, batch in batches_of(listeners, knowledge, given.settings):
        profiles.append(pl.DataFrame({name: tracks.packed() for name, tracks in profile_of(batch).items()}))
        for lists in lists_of(batch, rankers):
            used[lists.reason] = used[lists.also] = True
            packed = Ragged(
                lists.starts, items.pack(lists.recording, lists.reason, lists.also, lists.score)
            ).packed()
            made.append(
                pl.DataFrame({"user_id": user_ids[first + lists.user], "items": packed, **lists.about})
            )
    frame = pl.concat(made, how="diagonal_relaxed")
    return (
        frame.sort("user_id", "list"),
        pl.concat(profiles).with_columns(user_ids, arm=pl.lit(given.arm)),
        pl.DataFrame({"phrase": np.flatnonzero(used)}),
    )


def counts(given: Inputs, chunk: int, made: dict[str, pl.DataFrame]) -> Totals:
    lists = made["lists"]
    starts, packed = Ragged.unpacked(lists["items"], np.dtype(items.FIELDS))
    repeating, signature = inspect_lists(starts, packed["track"], given.rows(tables.RECORDINGS))
    main = (
        lists.select("user_id", "list", "eligible")
        .with_columns(length=np.diff(starts), signature=signature)
        .filter(pl.col("list").is_in(["for_you", "discover"]))
    )
    commonest = main.filter(list="for_you")["signature"].value_counts().sort("count", "signature")
    return {
        "listeners": int(given.serves(given.read(tables.LISTENERS, chunk, ["user_id"])["user_id"]).sum()),
        "served": len(main.group_by("user_id").agg(pl.col("list").n_unique()).filter(list=2)),
        "repeating": repeating + len(lists) - lists.n_unique(["user_id", "list"]),
        "short": int((main["length"] < main["eligible"].clip(0, given.settings.lists.length)).sum()),
        "commonest": {str(signature): count for signature, count in commonest.tail(COMMONEST).rows()},
    }


def figures(run: Run, totals: Totals) -> dict[str, Figures]:
    listeners = totals["listeners"]
    could_differ = listeners >= ENOUGH_LISTENERS and run.rows(tables.SONGS) > run.settings.lists.length
    return {
        "lists": {
            "rows": totals["rows"]["lists"] if listeners else None,  # a small arm may have nobody
            "listeners_lost": listeners - totals["served"],
            "repeating": totals["repeating"],
            "short": totals["short"],
            "same_share": ratio(max(totals["commonest"].values(), default=0), listeners, could_differ),
        }
    }


@kernel
def inspect_lists(starts: Array, track: Array, tracks: int) -> tuple[int, Array]:
    """How many lists have a track twice or one that does not exist, and a hash of each list."""
    last_seen_in, signature = np.full(tracks, -1, np.int32), np.zeros(len(starts) - 1, np.int64)
    faulty = 0
    for group in range(len(signature)):
        fault, value = False, np.int64(0)
        for i in range(starts[group], starts[group + 1]):
            if track[i] >= tracks or last_seen_in[track[i]] == group:
                fault = True
            else:
                last_seen_in[track[i]] = group
            value = (value * 1_000_003 + np.int64(track[i]) + 1) & 0xFFFFFFFFFF
        faulty, signature[group] = faulty + fault, value
    return faulty, signature


STEP = Step(
    recommend,
    "Make the lists",
    files=("impressions",),
    reads=(*RANKED_FROM, tables.RANKERS),
    settings=("ranker", "score", "cluster.decay", "merge.exact", "lists"),
    writes=(tables.LISTS, tables.PROFILES, tables.PHRASES),
    chunked=True,
    by_arm=True,
    counts=counts,
    figures=figures,
)

"""The models that the lists are compared with. Each is a function from the past to a `Scorer`."""

from collections import Counter
from collections.abc import Callable
from pkgutil import resolve_name

import numpy as np
import polars as pl

from mcta_tasks.evaluation.past import Past, Scorer
from mcta_tasks.evaluation.rivals.collaborative import best
from mcta_tasks.evaluation.split import K, Split
from mcta_tasks.settings import Settings
from mcta_tasks.spacing import arrange

RIVALS: dict[str, Callable[[Past, Settings], Scorer]] = {
    place.partition(":")[2]: resolve_name(f"{__name__}.{place}")
    for place in (
        "collaborative:als",
        "collaborative:item_knn",
        "counting:history",
        "counting:trending",
        "counting:popular",
        "collaborative:cf",
        "mts:mts",
        "eue:eue",
    )
}
BATCH_CELLS = 2**24
DEPTH = 500
"""Tracks that a capped top ten is chosen from."""


def rival_lists(name: str, split: Split, settings: Settings) -> dict[str, pl.DataFrame]:
    """By task: user_id, rank, track_id, under the artist cap of our own list. Ties go to the more popular."""
    past, users, rules = split.past, split.listeners["user"].to_numpy(), settings.lists
    tuned = settings.evaluation.tuned_for(
        "artists" if split.of_artists else "day" if split.days < 4 else "fortnight"
    )
    scorer = RIVALS[name](past, settings.model_copy(update={"evaluation": tuned}))
    artists = past.tracks["artist"].cast(pl.String).rank("dense").fill_null(0).to_list()
    rows: dict[str, list[tuple[int, int, int]]] = {task: [] for task in split.later}
    size = max(BATCH_CELLS // max(past.known.shape), 1)
    for batch in np.split(users, range(size, len(users), size)):
        for user, scores, known in zip(batch, scorer(batch), past.known[batch].toarray(), strict=True):
            for task in rows:
                offered = scores if task == "all" else np.where(known, -np.inf, scores)
                cap = rules.for_you_artist_cap if task == "all" else rules.artist_cap
                rows[task] += [
                    (user, rank, track) for rank, track in enumerate(_top(offered, artists, cap), 1)
                ]
    return {task: _with_text_ids(np.array(rows[task], dtype=int).reshape(-1, 3), past) for task in rows}


def _top(scores: np.ndarray, artists: list[int], cap: int) -> list[int]:
    waiting = best(scores, DEPTH if cap else K).tolist()
    return waiting[: arrange(waiting, len(waiting), artists, [cap], Counter(), 0, K)] if cap else waiting


def _with_text_ids(rows: np.ndarray, past: Past) -> pl.DataFrame:
    user, rank, track = rows.T
    user_id, track_id = past.listeners["user_id"].gather(user), past.tracks["track_id"].gather(track)
    return pl.DataFrame({"user_id": user_id, "rank": rank, "track_id": track_id})

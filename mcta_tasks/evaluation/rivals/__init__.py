"""The models that the lists are compared with. Each is a function from the past to a `Scorer`."""

from collections.abc import Callable
from pkgutil import resolve_name

import numpy as np
import polars as pl

from mcta_tasks.evaluation.past import Past, Scorer
from mcta_tasks.evaluation.rivals.collaborative import best
from mcta_tasks.evaluation.split import TASKS, K
from mcta_tasks.settings import Settings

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


def rival_lists(name: str, past: Past, settings: Settings, users: np.ndarray) -> dict[str, pl.DataFrame]:
    """By task, the top tracks of `users`: user_id, rank, track_id. Ties go to the more popular."""
    scorer = RIVALS[name](past, settings)
    rows: dict[str, list[tuple[int, int, int]]] = {task: [] for task in TASKS}
    size = max(BATCH_CELLS // max(past.known.shape), 1)
    for batch in np.split(users, range(size, len(users), size)):
        for user, scores, known in zip(batch, scorer(batch), past.known[batch].toarray(), strict=True):
            for task, offered in (("all", scores), ("new", np.where(known, -np.inf, scores))):
                rows[task] += [(user, rank, track) for rank, track in enumerate(best(offered, K), 1)]
    return {task: _with_text_ids(np.array(rows[task], dtype=int).reshape(-1, 3), past) for task in TASKS}


def _with_text_ids(rows: np.ndarray, past: Past) -> pl.DataFrame:
    user, rank, track = rows.T
    user_id, track_id = past.listeners["user_id"].gather(user), past.tracks["track_id"].gather(track)
    return pl.DataFrame({"user_id": user_id, "rank": rank, "track_id": track_id})

"""Rivals for the next track, which see the session so far. Their defaults were tuned on the public log."""

from collections.abc import Callable

import numpy as np
import polars as pl
from scipy.sparse import csr_matrix, diags

from mcta_tasks.evaluation.past import Past, midnight
from mcta_tasks.evaluation.split import K
from mcta_tasks.model.following import SESSION_PAUSE


def in_sessions(plays: pl.DataFrame) -> pl.DataFrame:
    """Numbers the sessions of plays that are in order of `user` and time."""
    opens = (pl.col("timestamp").diff().dt.total_seconds() > SESSION_PAUSE) | pl.col(
        "user"
    ).is_first_distinct()
    return plays.with_columns(session=opens.cum_sum())


def sequential_rules(
    past: Past, ago: csr_matrix, reach: int = 5, earlier: float = 0.45, half_life: float = 180
) -> csr_matrix:
    """j within `reach` plays after i counts 1 / distance, as a share of i's total."""
    age = (midnight(past.as_of) - pl.col("timestamp")).dt.total_days()
    plays = in_sessions(past.plays).with_columns(weight=0.5 ** (age / half_life))
    track, session, weight = (plays[name].to_numpy() for name in ("track", "session", "weight"))
    asked = np.isin(track, ago.indices)
    rules = csr_matrix((ago.shape[1],) * 2)
    for away in range(1, reach + 1):
        i = np.flatnonzero(
            asked[:-away] & (session[:-away] == session[away:]) & (track[:-away] != track[away:])
        )
        rules += csr_matrix((weight[i] / away, (track[i], track[i + away])), rules.shape)
    return _faded(ago, earlier) @ diags(1 / np.maximum(rules.sum(axis=1).A1, 1e-12)) @ rules


def session_knn(past: Past, ago: csr_matrix, nearest: int = 50, earlier: float = 0.6) -> csr_matrix:
    """The tracks of the past sessions most like this one, by cosine."""
    plays = in_sessions(past.plays).select("session", "track").unique(maintain_order=True)
    cells = plays["session"].to_numpy(), plays["track"].to_numpy()
    shape = cells[0].max() + 1, ago.shape[1]
    held = csr_matrix((np.ones(len(plays)), cells), shape)
    like = plays.select(1 / pl.len().over("session").sqrt()).to_series().to_numpy()
    return _best(_faded(ago, earlier) @ csr_matrix((like, cells), shape).T, nearest).power(2) @ held


SESSION_RIVALS: dict[str, Callable[[Past, csr_matrix], csr_matrix]] = {
    rival.__name__: rival for rival in (sequential_rules, session_knn)
}
"""From the past and, by case and track, 1 + the plays since it was given, to scores of the same shape."""


def session_lists(
    rival: Callable[[Past, csr_matrix], csr_matrix], past: Past, cases: pl.DataFrame
) -> pl.DataFrame:
    """user_id, rank and track_id. Ties go to the more popular."""
    given = (
        cases.select(pl.row_index("case"), track_id="given")
        .explode("track_id")
        .with_columns(ago=pl.int_range(pl.len(), 0, -1).over("case"))
        .join(past.tracks, on="track_id")
        .group_by("case", "track")
        .agg(pl.min("ago"))
    )
    cells = given["case"].to_numpy(), given["track"].to_numpy()
    ago = csr_matrix((given["ago"].to_numpy().astype(float), cells), (len(cases), len(past.tracks)))
    scores = rival(past, ago)
    top = _best(scores - scores.multiply(ago > 0), K).tocoo()
    found = pl.DataFrame({"case": top.row, "track": top.col, "score": top.data})
    return found.sort("case", -pl.col("score"), "track").select(
        user_id=pl.lit(cases["user_id"]).gather(pl.col("case")),
        rank=pl.int_range(1, pl.len() + 1).over("case"),
        track_id=pl.lit(past.tracks["track_id"]).gather(pl.col("track")),
    )


def _faded(ago: csr_matrix, earlier: float) -> csr_matrix:
    return csr_matrix((earlier ** (ago.data - 1), ago.indices, ago.indptr), ago.shape)


def _best(scores: csr_matrix, most: int) -> csr_matrix:
    """Only the highest of each row."""
    scores = scores.tocsr().sorted_indices()
    for row in np.split(scores.data, scores.indptr[1:-1]):
        row[np.argsort(-row, kind="stable")[most:]] = 0
    scores.eliminate_zeros()
    return scores

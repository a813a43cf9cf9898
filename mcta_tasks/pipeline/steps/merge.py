import numpy as np
import polars as pl

from mcta_tasks.model.arrays import Ragged, owners_of, rows_of, starts_of
from mcta_tasks.model.cascade import shortlists_of
from mcta_tasks.model.merging import Crowd, merge_points
from mcta_tasks.model.scores import pair_rows
from mcta_tasks.pipeline.inputs import read_pairs, read_points, read_vectors, sample_share, voters
from mcta_tasks.pipeline.run import Run


def merge(run: Run) -> tuple[pl.DataFrame, pl.DataFrame]:
    crowd, user_ids = _gather(run)
    vectors = read_vectors(run)
    merged = merge_points(crowd, user_ids.rank("ordinal").to_numpy(), vectors, run.settings.merge)
    shortlists = shortlists_of(vectors, merged.centres)
    return (
        pl.DataFrame(
            {
                "centre": rows_of(merged.centres),
                "listeners": merged.listeners,
                "tracks": Ragged(merged.starts, merged.track).series(),
                "log_quality": Ragged(merged.starts, merged.log_quality).series(),
            }
        ),
        pl.DataFrame({name: rows_of(matrix) for name, matrix in shortlists._asdict().items()}),
    )


def _gather(run: Run) -> tuple[Crowd, pl.Series]:
    parts, user_ids = [], pl.Series(dtype=pl.String)
    for chunk, listeners, chosen in voters(run, 1.0 if run.settings.merge.exact else sample_share(run)):
        pairs, points = read_pairs(run, chunk), read_points(run, chunk)
        user, sizes = owners_of(points.starts), np.diff(points.member_starts)
        rows = pair_rows(pairs, points.member_starts[points.starts], points.members)
        kept = chosen[user]
        rows = rows if kept.all() else rows[np.repeat(kept, sizes)]
        parts.append((len(user_ids) + user[kept], sizes[kept], pairs.track[rows], pairs.score[rows]))
        user_ids.append(listeners["user_id"])
    listener, sizes, track, score = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    return Crowd(listener, starts_of(sizes), track, score), user_ids

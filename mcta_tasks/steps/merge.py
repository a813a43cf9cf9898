"""For the cascade, the points that listeners share, each with its best tracks."""

import numpy as np
import polars as pl

from mcta_tasks import tables
from mcta_tasks.engine.inputs import Inputs
from mcta_tasks.engine.step import Step
from mcta_tasks.model.arrays import Ragged, owners_of, rows_of, starts_of
from mcta_tasks.model.cascade import shortlists_of
from mcta_tasks.model.merging import Crowd, merge_points
from mcta_tasks.steps.arrays import SAMPLED, read_pairs, read_points, read_vectors, sample_share, voters


def merge(given: Inputs) -> tuple[pl.DataFrame, pl.DataFrame]:
    if not given.rows(tables.POINTS):
        return tables.MERGED.empty(), tables.SHORTLISTS.empty()
    crowd, user_ids = _gather(given)
    vectors = read_vectors(given)
    merged = merge_points(crowd, user_ids.rank("ordinal").to_numpy(), vectors, given.settings.merge)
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


def _gather(given: Inputs) -> tuple[Crowd, pl.Series]:
    """The members are most of it, so they go straight to their place and are never copied."""
    sample = list(voters(given, 1.0 if given.settings.merge.exact else sample_share(given)))
    room = sum(
        given.read(tables.POINTS, chunk, ["size"])["size"].cast(pl.Int64).sum() for chunk, _, _ in sample
    )
    members, filled, rows = np.empty(int(room), np.int32), 0, 0
    parts, user_ids = [], pl.Series(dtype=pl.String)
    for chunk, listeners, chosen in sample:
        pairs, points = read_pairs(given, chunk), read_points(given, chunk)
        user, sizes = owners_of(points.starts), np.diff(points.member_starts)
        kept = chosen[user]
        own = points.members if kept.all() else points.members[np.repeat(kept, sizes)]
        members[filled : filled + len(own)] = own
        parts.append(
            (
                len(user_ids) + user[kept],
                rows + pairs.starts[user[kept]],
                sizes[kept],
                pairs.track,
                pairs.score,
            )
        )
        filled, rows = filled + len(own), rows + len(pairs.track)
        user_ids.append(listeners["user_id"])
    listener, first_pair, sizes, track, score = (
        np.concatenate(arrays) for arrays in zip(*parts, strict=True)
    )
    return Crowd(listener, first_pair, starts_of(sizes), members[:filled], track, score), user_ids


STEP = Step(
    merge,
    "Merge the cascade's points",
    reads=(*SAMPLED, tables.LINKS, tables.POINTS, tables.MEMBERS),
    settings=("merge",),
    writes=(tables.MERGED, tables.SHORTLISTS),
)

"""The one list of steps. `mcta run` walks it, and the DAG is built from it."""

from dataclasses import dataclass

from mcta_tasks import tables
from mcta_tasks.tables import Table


@dataclass(frozen=True)
class Step:
    name: str
    """Its work is the function of this name in the module of this name in `steps/`."""
    about: str
    needs: tuple[str, ...]
    outputs: tuple[Table, ...]
    settings: tuple[str, ...] = ()
    """The sections and settings that it reads."""
    chunked: bool = False
    weekly: bool = False
    """It changes slowly, so it is made as of the latest Monday."""
    version: int = 1
    """Raise this whenever the same inputs would give another output."""


STEPS = {
    step.name: step
    for step in (
        Step("ingest", "Read the logs", (), (tables.TRACK_IDS,), ("exclude",), version=2),
        Step(
            "score",
            "Score each listener's tracks",
            ("ingest",),
            (tables.LISTENERS, tables.EVENTS, tables.SCORES, tables.DAYS, tables.TALLIES),
            ("score",),
            chunked=True,
        ),
        Step(
            "embed", "Learn the tracks' vectors", ("score",), (tables.VECTORS,), ("embedding",), weekly=True
        ),
        Step("chart", "Name and count the tracks", ("score",), (tables.CHART,)),
        Step("neighbours", "Find tracks played together", ("score",), (tables.NEIGHBOURS,)),
        Step(
            "artists",
            "Find similar artists",
            ("score", "chart"),
            (tables.SIMILAR_ARTISTS,),
            ("artists.neighbours",),
        ),
        Step(
            "link",
            "Link similar tracks",
            ("embed", "chart", "neighbours"),
            (tables.LINKS,),
            ("cluster.threshold", "cluster.similarity", "cluster.known_listeners", "cluster.cut"),
        ),
        Step(
            "cluster",
            "Find each listener's tastes",
            ("score", "link"),
            (tables.POINTS, tables.MEMBERS),
            ("cluster",),
            chunked=True,
        ),
        Step("merge", "Merge shared tastes", ("cluster",), (tables.MERGED, tables.SHORTLISTS), ("merge",)),
        Step("train", "Train the ranker", ("score",), (tables.RANKERS,), ("ranker",), weekly=True),
        Step(
            "recommend",
            "Make the lists",
            ("merge", "train"),
            (tables.LISTS, tables.PHRASES),
            ("ranker", "lists"),
            chunked=True,
        ),
    )
}
SECTIONS = {name.partition(".")[0] for step in STEPS.values() for name in step.settings}
"""The sections of the settings that any step reads."""
MADE_BY = {table.name: step for step in STEPS.values() for table in step.outputs}

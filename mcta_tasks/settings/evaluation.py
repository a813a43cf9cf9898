from typing import Literal

from pydantic import Field

from mcta_tasks.settings.section import Section

# What suits each rival on the public log. docs/evaluation.md has the search.
HORIZONS = ("fortnight", "day", "artists")
TUNED = {
    "trending_half_life": (14, 7, 3),
    "history_half_life": (14, 5, 14),
    "item_knn_half_life": (7, 2, 60),
    "item_knn_neighbours": (10, 10, 300),
    "als_half_life": (14, 4, 120),
    "als_factors": (256, 256, 64),
    "als_confidence": (15, 50, 3),
    "als_regularisation": (50, 50, 30),
}


class Evaluation(Section):
    """`mcta evaluate`, `mcta tune` and the rivals. A rival's setting of 0 is tuned for the task."""

    days: int = Field(14, ge=1, le=3650)
    """Days after the as-of date on which the lists are scored."""
    daily: bool = False
    """Make lists for each of those days, and score each on its own day, as they are served."""
    max_listeners: int = Field(10_000, ge=1)
    """Listeners scored on each date. Above this, a seeded sample is; the models still learn from all."""
    validation_dates: int = Field(2, ge=1, le=100)
    """Earlier dates on which `mcta tune` tries each choice of settings."""
    posts: str | None = None
    """The posts file that the `eue` rival needs."""
    trending_half_life: float = Field(0, ge=0)
    """Days in which a play loses half its weight, for the `trending` rival."""
    history_half_life: float = Field(0, ge=0)
    """Days in which a play loses half its weight, for `history`."""
    item_knn_half_life: float = Field(0, ge=0)
    """Days in which a listener's own play loses half its weight, for `item_knn`."""
    item_knn_neighbours: int = Field(0, ge=0, le=5000)
    """Similar tracks kept for each track."""
    als_half_life: float = Field(0, ge=0)
    """Days in which a play loses half its weight, for `als`."""
    als_factors: int = Field(0, ge=0, le=1024)
    """Dimensions of `als`."""
    als_confidence: float = Field(0, ge=0)
    """`als` trusts a pair of weight w by 1 + this · ln(1 + w)."""
    als_regularisation: float = Field(0, ge=0)
    """How hard `als` pulls its factors towards zero."""

    def tuned_for(self, horizon: Literal["fortnight", "day", "artists"]) -> Evaluation:
        column = HORIZONS.index(horizon)
        return self.model_copy(
            update={name: getattr(self, name) or row[column] for name, row in TUNED.items()}
        )

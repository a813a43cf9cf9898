from pydantic import Field

from mcta_tasks.settings.section import Section


class Evaluation(Section):
    """`mcta evaluate`, `mcta tune` and the rival models."""

    days: int = Field(14, ge=1, le=3650)
    """Days after the as-of date on which the lists are scored."""
    max_listeners: int = Field(10_000, ge=1)
    """Listeners scored on each date. Above this, a seeded sample is; the models still learn from all."""
    validation_dates: int = Field(2, ge=1, le=100)
    """Earlier dates on which `mcta tune` tries each choice of settings."""
    posts: str | None = None
    """The posts file that the `eue` rival needs."""
    trending_half_life: float = Field(14, gt=0)
    """Days in which a play loses half its weight, for the `trending` rival."""
    history_half_life: float = Field(14, gt=0)
    """Days in which a play loses half its weight, for `history`."""
    item_knn_half_life: float = Field(7, gt=0)
    """Days in which a listener's own play loses half its weight, for `item_knn`."""
    item_knn_neighbours: int = Field(10, ge=1, le=5000)
    """Similar tracks kept for each track."""
    als_half_life: float = Field(14, gt=0)
    """Days in which a play loses half its weight, for `als`."""
    als_factors: int = Field(256, ge=1, le=1024)
    """Dimensions of `als`."""
    als_confidence: float = Field(15, gt=0)
    """`als` trusts a pair of weight w by 1 + this · ln(1 + w)."""
    als_regularisation: float = Field(50, gt=0)
    """How hard `als` pulls its factors towards zero."""

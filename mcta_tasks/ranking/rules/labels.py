"""No list has a track with one of `lists.without_labels`, in any letter case."""

import polars as pl

from mcta_tasks.model.arrays import Array, column
from mcta_tasks.ranking.candidates import Rule
from mcta_tasks.settings import Settings


def allows(chart: pl.DataFrame, settings: Settings) -> Array | bool:
    unwanted = [label.strip().lower() for label in settings.lists.without_labels]
    has_one = pl.col("labels").list.eval(pl.element().str.to_lowercase().is_in(unwanted)).list.any()
    return not unwanted or ~column(chart.select(has_one.fill_null(False)), "labels")


RULE = Rule(allows=allows)

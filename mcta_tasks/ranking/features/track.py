"""How popular a candidate is: shares and not counts, so that a ranker holds when the service has grown."""

import polars as pl

from mcta_tasks.model.arrays import Array
from mcta_tasks.ranking.batch import once
from mcta_tasks.ranking.candidates import Feature, Values
from mcta_tasks.ranking.catalogue import Catalogue

COLUMNS = {
    "listeners": "Its listeners, against those of the top hundred",
    "trend": "The same of the last weeks",
    "surge": "The same of the last days",
    "momentum": "The share of its listeners who play it now",
    "freshness": "The share of its listeners who found it lately",
    "arrivals": "The share of all listeners who found it in the last days",
    "loyalty": "The share of its listeners who came back to it",
    "track_age": "Days since anyone first played it, up to 120",
}


@once
def by_track(catalogue: Catalogue) -> Array:
    listeners, trend, surge = pl.col("listeners"), pl.col("trend"), pl.col("surge")
    features = catalogue.chart.select(
        listeners=listeners / listeners.top_k(100).mean(),
        trend=trend / trend.top_k(100).mean(),
        surge=surge / surge.top_k(100).mean(),
        momentum=trend / (listeners + 2),
        freshness=pl.col("newcomers") / (listeners + 2),
        arrivals="arrivals",
        loyalty=(pl.col("repeaters") + 1) / (listeners + 3),
        track_age=pl.col("age").clip(upper_bound=120),
    )
    return features.select(*COLUMNS).fill_nan(0).cast(pl.Float32).to_numpy(order="c", writable=True)


FEATURE = Feature(
    "its popularity", COLUMNS, lambda batch, found: Values(by_track(batch.catalogue), found.track)
)

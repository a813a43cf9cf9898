"""Which listeners are in an arm. It follows from their ids and the experiment's name, and from no date."""

import polars as pl

from mcta_tasks.model.arrays import Array
from mcta_tasks.model.sampling import fingerprints, mix, stir
from mcta_tasks.settings.experiment import Experiment
from mcta_tasks.tables import HASHES


def are_in(experiment: Experiment, arm: str, user_ids: pl.Series) -> Array:
    salt, (start, end) = mix(fingerprints(pl.Series([experiment.name]))), experiment.span(arm)
    place = stir(mix(fingerprints(user_ids)) + salt) / HASHES
    return (start <= place) & (place < end)

"""What a reading shows: each arm beside control, in figures and in words. No run imports it."""

import math
from typing import NamedTuple

import numpy as np
from scipy.stats import binomtest, norm
from tea_tasting import Mean
from tea_tasting.aggr import Aggregates

from mcta_tasks.serving.experiments import Reading, Sums
from mcta_tasks.settings.experiment import CONTROL

MAIN_MEASURE = "plays"
FALSE_RESULTS = 0.05
"""The chance that any arm's interval ever misses its true difference, however often it is looked at."""
# With this, the boundary is lowest in the second and third weeks.
BOUNDARY_DAYS = 2
FEWEST_LISTENERS = 20
SIZES_OFF = 0.001
PRECISIONS = (0.05, 0.02, 0.01, 0.005, 0.002, 0.001)
HEADINGS = ("Measure", "Arm", "Listeners", "For each", "Difference", "Low", "High")


class Row(NamedTuple):
    arm: str
    measure: str
    listeners: int
    value: float | None
    """The mean for a listener, over all the days that count."""
    difference: float | None = None
    """From control, in the same unit, less what the weeks before account for."""
    low: float | None = None
    high: float | None = None


def rows_of(reading: Reading) -> list[Row]:
    """By measure, the main one first, and then by arm, control first."""
    return [row_of(reading, arm, name) for name in reading.sums.get(CONTROL, ()) for arm in reading.sums]


def row_of(reading: Reading, arm: str, measure: str) -> Row:
    control, own = reading.sums[CONTROL][measure], reading.sums[arm][measure]
    row = Row(arm, measure, own.listeners, own.y / own.listeners if own.listeners else None)
    if arm == CONTROL or min(control.listeners, own.listeners) < 2:
        return row
    if not (_varies(control) or _varies(own)):
        return Row(*row[:4], *[own.y / own.listeners - control.y / control.listeners] * 3)
    level = confidence_level(len(reading.days), len(reading.experiment.arms))
    try:
        with np.errstate(all="ignore"):
            found = Mean("y", "x", confidence_level=level).analyze_aggregates(*map(_moments, (control, own)))
    except ArithmeticError, ValueError:  # a few listeners may leave no noise to measure
        return row
    figures = found.effect_size, found.effect_size_ci_lower, found.effect_size_ci_upper
    return Row(*row[:4], *(float(figure) if math.isfinite(figure) else None for figure in figures))


def confidence_level(days: int, arms: int) -> float:
    """For one look."""
    return float(1 - 2 * norm.sf(_boundary(days, arms)))


def _boundary(days: int, arms: int) -> float:
    """In standard errors: Robbins's normal mixture, with days for its clock, shared among the arms."""
    odds = math.log(1 + days / BOUNDARY_DAYS) - 2 * math.log(FALSE_RESULTS / arms)
    return math.sqrt((1 + BOUNDARY_DAYS / days) * odds)


def sentences_of(reading: Reading) -> list[str]:
    name, days = reading.experiment.name, reading.days
    if not days:
        return [f"{name} has no result yet: the logs have no whole day on which it was served."]
    span = f"{_count(len(days), 'day')}, {days[0]} to {days[-1]}" if days[1:] else f"one day, {days[0]}"
    again = f" It began on {reading.began}, but with other shares or no logs." * (reading.began < days[0])
    verdicts = (sentence for arm in reading.experiment.arms for sentence in _verdict(reading, arm))
    return [f"{name} is read over {span}.{again}", *verdicts]


def _verdict(reading: Reading, arm: str) -> list[str]:
    shares = reading.experiment.shares
    share = shares[arm] / (shares[arm] + shares[CONTROL])
    own, control = (reading.sums[name]["days_active"] for name in (arm, CONTROL))
    if _is_off(own.listeners, control.listeners, share):
        return [
            f"The arms' sizes are off, so {arm} has no result to trust. It has {own.listeners:,} listeners "
            f"to control's {control.listeners:,}, and should have {share:.0%} of the two. Look for listeners "
            "who are missing from the logs."
        ]
    warning = (
        f"The arms' sizes are off among active listeners: {arm} has {own.nonzero:,} to control's "
        f"{control.nonzero:,}. Either it changes who comes back, or some logs are missing."
    )
    return [_result(reading, arm), *[warning] * _is_off(own.nonzero, control.nonzero, share)]


def _result(reading: Reading, arm: str) -> str:
    row, control = (row_of(reading, name, MAIN_MEASURE) for name in (arm, CONTROL))
    if min(row.listeners, control.listeners) < FEWEST_LISTENERS:
        return f"No result for {arm}: it and control each need {FEWEST_LISTENERS} listeners or more."
    if not control.value or row.difference is None or row.low is None or row.high is None:
        return f"No result for {arm} yet: there are too few plays to compare."
    change, low, high = (figure / control.value for figure in (row.difference, row.low, row.high))
    figures = f"{change:+.1%} plays for each listener, between {low:+.1%} and {high:+.1%}"
    if low > 0 or high < 0:
        return f"There is a result: {arm} is {'better' if low > 0 else 'worse'} than control, by {figures}."
    return f"No result for {arm} yet: {figures}. {_outlook(reading, (high - low) / 2)}"


def _outlook(reading: Reading, margin: float) -> str:
    """Noise falls at best with the root of the days, since listeners also differ in lasting ways."""
    precision = next((share for share in PRECISIONS if share < margin), margin / 2)
    days, arms = len(reading.days), len(reading.experiment.arms)
    widths = [_boundary(n, arms) / math.sqrt(n) for n in range(days, days + 366)]
    more = next((n for n, width in enumerate(widths) if margin * width <= precision * widths[0]), None)
    wait = _count(more, "more day") if more else "another year, so it needs more listeners"
    return f"To tell a change of {100 * precision:.2g}% would take at least {wait}."


def _is_off(own: int, others: int, share: float) -> bool:
    return bool(own + others and binomtest(own, own + others, share).pvalue < SIZES_OFF)


def _varies(sums: Sums) -> bool:
    return sums.listeners * sums.yy > sums.y**2


def _moments(sums: Sums) -> Aggregates:
    n, _, y, x, yy, xx, xy = sums

    def covariance(products: int, left: int, right: int) -> float:
        return (n * products - left * right) / (n * (n - 1))

    variances = {"y": covariance(yy, y, y), "x": covariance(xx, x, x)}
    return Aggregates(n, {"y": y / n, "x": x / n}, variances, {("x", "y"): covariance(xy, x, y)})


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def cells_of(row: Row) -> list[str]:
    """As the command and the page show it."""
    value = "" if row.value is None else f"{row.value:,.2f}"
    changes = ("" if figure is None else f"{figure:+,.2f}" for figure in row[4:])
    return [row.measure.replace("_", " "), row.arm, f"{row.listeners:,}", value, *changes]

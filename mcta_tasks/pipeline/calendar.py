"""Which dates a run builds on. They follow from the logs alone, never from what was run before."""

from collections.abc import Mapping
from datetime import date, timedelta
from statistics import median_high

# Monday's models serve the week only if they saw most of what there is, and are worth saving.
MONDAY_SHARE = 0.75
FEWEST_WEEKLY_EVENTS = 50_000
# A training date needs a past that resembles today's, and something to predict.
TRAINING_SHARE = 0.25
FEWEST_LABELS = 3_000
ENOUGH_LABELS = 300_000
# A feed leaves a few events past its last day: from just after midnight, or by a wrong clock.
STRAYS_SHARE, FEW_STRAYS = 0.02, 10


def are_strays(events: int, usual: float) -> bool:
    return events <= max(STRAYS_SHARE * usual, min(FEW_STRAYS, usual / 10))


def last_day(days: Mapping[date, int], today: date) -> date:
    """The last day up to today that has more than strays."""
    latest = sorted((day for day in days if day <= today), reverse=True)[:28]
    usual = median_high(days[day] for day in latest) if latest else 0
    return next((day for day in latest if not are_strays(days[day], usual)), today)


def model_day(days: Mapping[date, int], as_of: date) -> date:
    """The date as of which the slowly changing models are trained."""
    monday = as_of - timedelta(as_of.weekday())
    before = _events(days, date.min, monday)
    return monday if before >= max(FEWEST_WEEKLY_EVENTS, MONDAY_SHARE * sum(days.values())) else as_of


def training_days(days: Mapping[date, int], as_of: date, label_days: int, most: int) -> list[date]:
    """Dates whose next `label_days` the ranker learns to predict, latest first."""
    chosen, labels = [], 0
    for day in (as_of - timedelta(label_days * n) for n in range(1, most + 1)):
        later = _events(days, day, day + timedelta(label_days))
        if labels >= ENOUGH_LABELS or _events(days, date.min, day) < TRAINING_SHARE * sum(days.values()):
            break
        if later >= FEWEST_LABELS:
            chosen.append(day)
            labels += later
    return chosen


def _events(days: Mapping[date, int], first: date, end: date) -> int:
    return sum(events for day, events in days.items() if first <= day < end)

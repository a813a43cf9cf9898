"""Which dates a run builds on. They follow from the logs alone, never from what was run before."""

from collections.abc import Mapping
from datetime import date, timedelta
from statistics import median_high

from mcta_tasks.errors import MctaError

# Monday's models serve the week only if they saw most of what there is, and are worth saving.
MONDAY_SHARE = 0.75
FEWEST_WEEKLY_EVENTS = 50_000
# A feed leaves a few events past its last day: from just after midnight, or by a wrong clock.
STRAYS_SHARE, FEW_STRAYS = 0.02, 10


def refuse_future(as_of: date, today: date) -> None:
    if as_of > today + timedelta(1):
        raise MctaError(f"The as-of date {as_of} is later than tomorrow. Check the date.")
    if as_of.year < 1971:
        raise MctaError(f"The as-of date {as_of} is before any log. Check the date.")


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
    before = events_between(days, date.min, monday)
    return monday if before >= max(FEWEST_WEEKLY_EVENTS, MONDAY_SHARE * sum(days.values())) else as_of


def events_between(days: Mapping[date, int], first: date, end: date) -> int:
    return sum(events for day, events in days.items() if first <= day < end)

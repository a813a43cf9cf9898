"""Whether the logs are whole: how far they reach, and how their last day compares with a usual one."""

from datetime import date, timedelta

import numpy as np

from mcta_tasks import tables
from mcta_tasks.engine.run import Run
from mcta_tasks.gates.figures import ENOUGH_LISTENERS, Figures, ratio

USUAL_DAYS, FEWEST_USUAL_DAYS = 14, 3
# The fewer listeners a usual day has, the lower an honest day falls. With so many, a share below this tells.
TELLING_SHARES = {10: 0.05, 20: 0.1, 40: np.inf}
FEWEST_LISTENERS = min(TELLING_SHARES)
FEWEST_EXPECTED_EVENTS = 50
# A file was cut off if a day's last hours, which usually hold this share of it, are all but silent.
LAST_HOURS, SILENT = 0.25, 0.02


class Days:
    def __init__(self, run: Run) -> None:
        chunks = run.read(tables.DAYS).rows()
        self.run, self.first = run, min(run.days)
        days = (run.as_of - self.first).days
        self.listeners, self.hours = np.zeros(days), np.zeros((days, 24))
        for day, listeners, hours in chunks:
            self.listeners[self.row(day)] += listeners
            self.hours[self.row(day)] += hours

    def row(self, day: date) -> int:
        return (day - self.first).days

    def usual_rows(self, day: date) -> list[int]:
        """Days that have not been served are left out, or a fault that lasted would become the usual."""
        end = min(day, self.run.occasion.served or day)
        end = end if self.row(end) >= FEWEST_USUAL_DAYS else day
        before = (end - timedelta(n) for n in range(1, USUAL_DAYS + 1))
        return [self.row(d) for d in before if d >= self.first and d not in self.run.settings.exclude.dates]

    def share(self, day: date, hours: slice) -> tuple[float | None, float]:
        """These hours' events as a share of the usual, and how many listeners they usually have."""
        events, before = self.hours[:, hours].sum(axis=1), self.usual_rows(day)
        if len(before) < FEWEST_USUAL_DAYS:
            return None, 0
        same_weekday = max((events[n] for n in before if (self.row(day) - n) % 7 == 0), default=np.inf)
        usual = min(np.median(events[before]), same_weekday)
        part = events[before].sum() / max(1, self.hours[before].sum())
        return ratio(events[self.row(day)], usual, usual >= FEWEST_EXPECTED_EVENTS), part

    def telling_share(self, day: date) -> float | None:
        """An export may stop at any hour, so it is compared with the same hours of other days."""
        over = day < (self.run.occasion.whole_before or date.min)
        until = 24 if over else int(np.flatnonzero(self.hours[self.row(day)]).max(initial=0))
        listeners = np.median(self.listeners[self.usual_rows(day) or [self.row(day)]])
        for hour in range(1, 24) if over else ():
            share, part = self.share(day, slice(hour, 24))
            if (
                share is not None
                and share < SILENT
                and part >= LAST_HOURS
                and part * listeners >= FEWEST_LISTENERS
            ):
                return share
        share, part = self.share(day, slice(until))
        telling = any(part * listeners >= n and (share or 0) < low for n, low in TELLING_SHARES.items())
        return share if telling else None


def days_figures(run: Run, listeners: int) -> Figures:
    days, last, excluded = Days(run), max(run.days), run.settings.exclude.dates

    def days_until(end: date) -> int:
        return sum(last + timedelta(n) not in excluded for n in range(1, (end - last).days))

    gap, active = days_until(run.as_of), days.listeners[[days.row(last), *days.usual_rows(last)]].mean()
    missed = listeners >= FEWEST_LISTENERS and gap * active >= FEWEST_LISTENERS
    # Logs that reach into today still owe the whole of yesterday.
    ends = {run.as_of, run.occasion.whole_before or run.as_of}
    judged = [
        day for end in ends if days.first <= (day := end - timedelta(1)) <= last and day not in excluded
    ]
    shares = [(share, day) for day in judged if (share := days.telling_share(day)) is not None]
    share, day = min(shares, default=(None, last)) if listeners >= ENOUGH_LISTENERS else (None, last)
    quiet = days.share(last, slice(24))[0] if last in judged and listeners >= ENOUGH_LISTENERS else None
    return {
        "days_since_last_event": days_until(max(run.as_of, run.occasion.today or run.as_of)),
        "days_missing": gap if missed or not gap else None,
        "last_day_share": quiet,
        "last_day_share_if_telling": share,
        "last_day": str(last),
        "thinnest_day": str(day),
    }

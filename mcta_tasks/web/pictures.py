"""The shapes in the pages' charts, as SVG points in a box of 100 by 100."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from mcta_tasks.serving.history import Quality
from mcta_tasks.serving.reading import Taste
from mcta_tasks.settings.model_names import MODEL_NAMES, SERVED

MOST_DAYS_AHEAD = 180
COUNTED = ("plays", "skips", "saves")
SOURCES = {"own": "Their own choice", "served": "Ours, list not known"}


@dataclass
class Ridge:
    """A taste, from the days when it was played until some time after the as-of date."""

    points: str
    left: float
    half_life: float | None
    radius: float


@dataclass
class Timeline:
    days_back: int
    days_ahead: int
    now: float
    ridges: list[Ridge]


@dataclass
class Chart:
    task: str
    first: date
    last: date
    top: float
    lines: dict[str, tuple[str, float]]
    """Each line's points and latest value."""


@dataclass
class Use:
    """What was played from one list, with a line by day for each of `COUNTED`."""

    name: str
    totals: dict[str, int]
    lines: list[str]


def taste_timeline(tastes: Sequence[Taste]) -> Timeline:
    # Far enough for the oldest to show and the slowest to fade, and room for labels on both sides.
    oldest = max(taste.age for taste in tastes)
    fading = 2 / max(min(taste.fade for taste in tastes), 2 / MOST_DAYS_AHEAD)
    back, ahead = int(max(oldest, fading / 3)) + 1, int(max(fading, oldest / 3)) + 1
    span, largest = back + ahead, max(taste.size for taste in tastes) or 1

    def ridge(taste: Taste) -> Ridge:
        # Closer together at first, where the curve is steepest.
        ages = [(taste.age + ahead) * (step / 40) ** 2 for step in range(41)]
        curve = [((back - taste.age + age) / span, math.exp(-taste.fade * age)) for age in ages]
        return Ridge(
            points=_points([(curve[0][0], 0), *curve, (1, 0)]),
            left=math.exp(-taste.fade * taste.age),
            half_life=math.log(2) / taste.fade if taste.fade else None,
            radius=max(math.sqrt(taste.size / largest), 0.2),
        )

    return Timeline(back, ahead, 100 * back / span, [ridge(taste) for taste in tastes])


def quality_charts(series: Sequence[Quality]) -> list[Chart]:
    tasks = sorted({row.task for row in series})
    return [_chart(task, [row for row in series if row.task == task]) for task in tasks]


def _chart(task: str, rows: list[Quality]) -> Chart:
    first, last = rows[0].as_of, rows[-1].as_of
    top = 0.02 * (int(max(row.ndcg for row in rows) / 0.019) + 1)
    lines = {}
    for model in sorted({row.model for row in rows}, key=lambda model: (model != "mcta", model)):
        own = [row for row in rows if row.model == model]
        curve = [
            ((row.as_of - first) / (last - first) if last > first else 0.5, row.ndcg / top) for row in own
        ]
        name = MODEL_NAMES[SERVED] if model == "mcta" else model  # as the series has always stored them
        lines[name] = _points([curve[0], *curve]), own[-1].ndcg  # the repeat makes a lone point show
    return Chart(task, first, last, top, lines)


def usage_lines(rows: Sequence[dict[str, Any]]) -> list[Use]:
    """The most played list first. Each is drawn to its own scale."""
    days, uses = sorted({row["day"] for row in rows}), []
    for name in sorted({row["list"] for row in rows}):
        own = {row["day"]: row for row in rows if row["list"] == name}
        counts = [[own[day][kind] if day in own else 0 for day in days] for kind in COUNTED]
        top, last = max(map(max, counts)) or 1, len(days) - 1 or 1
        lines = [_points((x / last, n / top) for x, n in enumerate(line)) for line in counts]
        uses.append(Use(SOURCES.get(name, name), dict(zip(COUNTED, map(sum, counts), strict=True)), lines))
    return sorted(uses, key=lambda use: -use.totals["plays"])


def _points(curve: Iterable[tuple[float, float]]) -> str:
    return " ".join(f"{100 * x:.2f},{100 - 100 * y:.2f}" for x, y in curve)

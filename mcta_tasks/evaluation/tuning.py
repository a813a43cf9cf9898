"""Search settings on earlier dates, then measure the winner once on days that the search never saw."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from itertools import groupby
from statistics import geometric_mean
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from mcta_tasks.errors import MctaError
from mcta_tasks.evaluation.bench import Bench
from mcta_tasks.evaluation.entries import Entry, entry_for
from mcta_tasks.evaluation.scores import Estimate, Scores
from mcta_tasks.evaluation.summary import TITLES, interval
from mcta_tasks.settings import Settings

HALF_LIFE = IntDistribution(2, 120, log=True)
CASCADE: dict[str, BaseDistribution] = {
    "embedding.size": CategoricalDistribution([32, 64, 96, 128]),
    "embedding.window": CategoricalDistribution([5, 10, 20]),
    "cluster.threshold": FloatDistribution(0.65, 0.95, step=0.05),
    "cluster.decay": CategoricalDistribution([0.0003, 0.001, 0.003, 0.01, 0.03]),
    "merge.threshold": FloatDistribution(0.76, 0.94, step=0.02),
}
SPACES: dict[str, dict[str, BaseDistribution]] = {
    "default": {
        **{name: values for name, values in CASCADE.items() if name.startswith("embedding.")},
        "cluster.decay": CASCADE["cluster.decay"],
        "ranker.trees": IntDistribution(30, 180, step=30),
        "ranker.dates": IntDistribution(14, 112, step=14),
        "ranker.label_days": CategoricalDistribution([1, 3, 7, 14]),
    },
    "mcta": CASCADE,
    "als": {
        "evaluation.als_half_life": HALF_LIFE,
        "evaluation.als_factors": CategoricalDistribution([32, 64, 128, 256]),
        "evaluation.als_confidence": IntDistribution(2, 300, log=True),
        "evaluation.als_regularisation": IntDistribution(1, 500, log=True),
    },
    "item_knn": {
        "evaluation.item_knn_half_life": HALF_LIFE,
        "evaluation.item_knn_neighbours": IntDistribution(3, 300, log=True),
    },
    "history": {"evaluation.history_half_life": HALF_LIFE},
    "trending": {"evaluation.trending_half_life": HALF_LIFE},
}


@dataclass(frozen=True)
class Tuned:
    dates: list[date]
    trials: int
    changes: dict[str, Any]
    """Empty if no trial beat the current settings on those dates."""
    as_of: date
    before: dict[str, float | None]
    """By task, NDCG on the untouched days with the current settings."""
    gains: dict[str, Estimate]

    def as_json(self) -> dict[str, Any]:
        gains = [{"task": t, "before": self.before[t], **gain._asdict()} for t, gain in self.gains.items()]
        return {"settings": self.changes, "trials": self.trials, "as_of": self.as_of, "gains": gains}

    def as_toml(self) -> str:
        """Lines for `mcta.toml`, under comments that say what they gain."""
        lines = [f"# Trials: {self.trials}, as of {' and '.join(map(str, self.dates))}."]
        if not self.changes:
            return "\n".join([*lines, "# None beat your settings. Keep them."])
        lines.append(f"# The best one's gain in NDCG on the untouched days from {self.as_of} (95% interval):")
        for task, gain in self.gains.items():
            lines.append(f"#   {TITLES[task].lower()}: {interval(gain)}, from {self.before[task]:.4f}")
        gains = self.gains.values()
        if not any(gain.low > 0 for gain in gains) or any(gain.high < 0 for gain in gains):
            lines.append("# That is no clear gain: you may as well keep your settings.")
        for section, names in groupby(sorted(self.changes), key=lambda name: name.partition(".")[0]):
            lines += ["", f"[{section}]", *(f"{n.partition('.')[2]} = {self.changes[n]}" for n in names)]
        return "\n".join(lines)


def tune(bench: Bench, current: Entry, as_of: date, minutes: float, trials: int) -> Tuned:
    """The search is scored on days before `as_of` only. Its last trial may run past the minutes."""
    rules = current.settings.evaluation
    dates = [as_of - timedelta(rules.days * back) for back in range(rules.validation_dates, 0, -1)]
    deadline = time.monotonic() + minutes * 60
    best = _worth(_scores(bench, current, dates))
    winner: dict[str, Any] = {}
    before = _scores(bench, current, [as_of])

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
    for _ in range(trials):
        trial = study.ask(SPACES[current.model])
        changes = {name: round(value, 6) for name, value in trial.params.items()}
        evaluation = bench.evaluate([_changed(current, changes)], dates)
        worth = max(map(_worth, evaluation.scores.values()), default=0)  # A gate may have stopped it.
        study.tell(trial, worth)
        if worth > best:
            best, winner = worth, changes
        if time.monotonic() > deadline:
            break
    after = _scores(bench, _changed(current, winner), [as_of]) if winner else before
    gains = {task: after.ndcg(task, minus=before) for task in before.tasks}
    return Tuned(dates, len(study.trials), winner, as_of, {task: before.mean(task) for task in gains}, gains)


def tunable(model: str, settings: Settings) -> Entry:
    if model not in SPACES:
        raise MctaError(f"There is nothing to tune in {model!r}. Choose from: {', '.join(SPACES)}.")
    return entry_for(model, settings)


def _changed(entry: Entry, changes: dict[str, Any]) -> Entry:
    name = " ".join([entry.name, *(f"{setting}={value}" for setting, value in changes.items())])
    return replace(entry, name=name, settings=entry.settings.changed(changes))


def _scores(bench: Bench, entry: Entry, dates: Sequence[date]) -> Scores:
    return bench.evaluate([entry], dates).or_fail().scores[entry.name]


def _worth(scores: Scores) -> float:
    """A tenth more NDCG is worth the same on each task, though it is far lower on new tracks."""
    return geometric_mean((scores.mean(task) or 0) + 1e-4 for task in scores.tasks)

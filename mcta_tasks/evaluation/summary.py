"""An outcome as rows, tables and sentences, the same for the terminal and the report."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from mcta_tasks.evaluation.bench import Outcome
from mcta_tasks.evaluation.entries import Entry
from mcta_tasks.evaluation.scores import Estimate, Scores
from mcta_tasks.evaluation.shared_labels import NEAREST
from mcta_tasks.evaluation.split import K

TITLES = {"all": "All tracks", "new": "New tracks"}
MEASURES = ("Precision", "Recall", "F1", "Coverage")


class Table(NamedTuple):
    title: str
    columns: list[str]
    rows: list[list[str]]


def json_rows(outcome: Outcome) -> list[dict[str, Any]]:
    return [
        {"model": name, **row}
        for name, scores in outcome.scores.items()
        for task in scores.tasks
        for row in scores.curve(task).to_dicts()
    ]


def models(outcome: Outcome) -> dict[str, Scores]:
    """The scores that are not an ablation's."""
    return {entry.name: scores for entry, scores in _scored(outcome) if entry.setting is None}


def ablations(outcome: Outcome) -> dict[str, dict[str, Scores]]:
    """Under a title for each setting: the unchanged model's scores, then those of each value."""
    groups: dict[str, dict[str, Scores]] = {}
    for entry, scores in _scored(outcome):
        if entry.setting:
            unchanged = {name: base for name, base in outcome.scores.items() if name == entry.model}
            groups.setdefault(f"{entry.setting}, on {entry.model}", unchanged)[entry.value] = scores
    return groups


def terminal_tables(outcome: Outcome, width: int) -> Iterator[Table]:
    measures = MEASURES if width >= 110 else MEASURES[-1:]
    for title, named in {"Models": models(outcome), **ablations(outcome)}.items():
        for table in accuracy_tables(named, measures):
            yield table._replace(title=f"{title}. {table.title}")


def notes(outcome: Outcome) -> list[str]:
    not_run = [f"{name} was not run. {reason}" for name, reason in outcome.not_run.items()]
    return [*outcome.dates, *filter(None, [artists_sentence(outcome)]), *not_run]


def accuracy_tables(named: dict[str, Scores], measures: Sequence[str] = MEASURES) -> Iterator[Table]:
    """A table for each task, in which the others are compared with the first."""
    if not named:
        return
    first, reference = next(iter(named.items()))
    for task in reference.tasks:
        rows = []
        for name, scores in named.items():
            top = scores.curve(task).row(-1, named=True)
            gap = "" if name == first else interval(scores.ndcg(task, minus=reference))
            figures = (f"{top[measure.lower()]:.4f}" for measure in measures)
            rows.append([name, f"{top['ndcg']:.4f}", gap, *figures, f"{fmean(scores.seconds):.1f}"])
        columns = ["", "NDCG", f"Minus {first} (95%)", *measures, "Seconds"]
        yield Table(f"{TITLES[task]}, top {K}", columns, rows)


def character_tables(named: dict[str, Scores]) -> Iterator[Table]:
    """Whom each model serves, and with what kind of list."""
    columns = ["", "NDCG, light listeners", "NDCG, heavy listeners", "Popularity", "Artists"]
    for task in next(iter(named.values())).tasks if named else ():
        rows = [
            [
                name,
                _figure(scores.mean(task, heavy=False), ".4f"),
                _figure(scores.mean(task, heavy=True), ".4f"),
                _figure(scores.mean(task, "popularity"), ".1%"),
                _figure(scores.mean(task, "artists"), ".1f"),
            ]
            for name, scores in named.items()
        ]
        yield Table(f"{TITLES[task]}, top {K}", columns, rows)


def artists_sentence(outcome: Outcome) -> str | None:
    if (check := outcome.shared_labels) is None:
        return None
    return (
        f"An artist shares a label with {check.similar:.0%} of their {NEAREST} nearest artists, and with "
        f"{check.chance:.0%} of artists drawn by chance ({check.artists:,} artists with labels)."
    )


def interval(estimate: Estimate) -> str:
    mean, low, high = (f"{value:+.4f}" for value in estimate)
    return f"{mean} ({low} to {high})"


def _scored(outcome: Outcome) -> list[tuple[Entry, Scores]]:
    return [(entry, outcome.scores[entry.name]) for entry in outcome.entries if entry.name in outcome.scores]


def _figure(value: float | None, style: str) -> str:
    return "" if value is None else format(value, style)

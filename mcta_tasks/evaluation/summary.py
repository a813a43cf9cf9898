"""An evaluation as rows, tables and sentences, the same for the terminal and the report."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from mcta_tasks.evaluation.bench import Results
from mcta_tasks.evaluation.entries import Entry
from mcta_tasks.evaluation.scores import Estimate, Scores
from mcta_tasks.evaluation.shared_labels import NEAREST
from mcta_tasks.evaluation.split import K

TITLES = {"all": "All tracks", "new": "New tracks", "new_artists": "New artists"}
MEASURES = ("Precision", "Recall", "F1", "Coverage")


class Grid(NamedTuple):
    title: str
    columns: list[str]
    rows: list[list[str]]


def json_rows(evaluation: Results) -> list[dict[str, Any]]:
    return [
        {"model": name, **row}
        for name, scores in evaluation.scores.items()
        for task in scores.tasks
        for row in scores.curve(task).to_dicts()
    ]


def models(evaluation: Results) -> dict[str, Scores]:
    """The scores that are not an ablation's."""
    return {entry.name: scores for entry, scores in _scored(evaluation) if entry.setting is None}


def ablations(evaluation: Results) -> dict[str, dict[str, Scores]]:
    """Under a title for each setting: the unchanged model's scores, then those of each value."""
    groups: dict[str, dict[str, Scores]] = {}
    for entry, scores in _scored(evaluation):
        if entry.setting:
            unchanged = {name: base for name, base in evaluation.scores.items() if name == entry.model}
            groups.setdefault(f"{entry.setting}, on {entry.model}", unchanged)[entry.value] = scores
    return groups


def terminal_tables(evaluation: Results, width: int) -> Iterator[Grid]:
    measures = MEASURES if width >= 110 else MEASURES[-1:]
    for title, named in {"Models": models(evaluation), **ablations(evaluation)}.items():
        for table in accuracy_tables(named, measures):
            yield table._replace(title=f"{title}. {table.title}")


def notes(evaluation: Results) -> list[str]:
    not_run = [f"{name} was not run. {reason}" for name, reason in evaluation.not_run.items()]
    return [*evaluation.dates, *filter(None, [artists_sentence(evaluation)]), *not_run]


def accuracy_tables(named: dict[str, Scores], measures: Sequence[str] = MEASURES) -> Iterator[Grid]:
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
        yield Grid(f"{TITLES[task]}, top {K}", columns, rows)


def character_tables(named: dict[str, Scores]) -> Iterator[Grid]:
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
        yield Grid(f"{TITLES[task]}, top {K}", columns, rows)


def artists_sentence(evaluation: Results) -> str | None:
    if (check := evaluation.shared_labels) is None:
        return None
    return (
        f"An artist shares a label with {check.similar:.0%} of their {NEAREST} nearest artists, and with "
        f"{check.chance:.0%} of artists drawn by chance ({check.artists:,} artists with labels)."
    )


def interval(estimate: Estimate) -> str:
    mean, low, high = (f"{value:+.4f}" for value in estimate)
    return f"{mean} ({low} to {high})"


def _scored(evaluation: Results) -> list[tuple[Entry, Scores]]:
    return [
        (entry, evaluation.scores[entry.name])
        for entry in evaluation.entries
        if entry.name in evaluation.scores
    ]


def _figure(value: float | None, style: str) -> str:
    return "" if value is None else format(value, style)

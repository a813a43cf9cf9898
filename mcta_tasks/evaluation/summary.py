"""An evaluation as rows, tables and sentences, the same for the terminal and the report."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from mcta_tasks.evaluation.bench import Results
from mcta_tasks.evaluation.entries import Entry
from mcta_tasks.evaluation.scores import Estimate, Scores
from mcta_tasks.evaluation.shared_labels import NEAREST
from mcta_tasks.evaluation.split import K
from mcta_tasks.settings.model_names import SERVED, name_of

TITLES = {"all": "All tracks", "new": "New tracks", "new_artists": "New artists", "next": "Next track"}
ABOUT = {
    SERVED: "What your settings publish, and listeners get. For the next track, the radio.",
    "mcta": "One part of mcta: the paper's cascade of interest points, with no ranker and no artist cap.",
    "mcta_paper": "The paper's method with the paper's settings.",
    "als": "Matrix factorisation, from the library implicit: the usual recommender script.",
    "item_knn": "Tracks that have the same listeners as the listener's own.",
    "history": "The listener's own recent plays again, then popular tracks.",
    "trending": "What most listeners played lately, the same for everyone.",
    "popular": "The tracks with most listeners, the same for everyone.",
    "sequential_rules": "For the next track: what has most often followed the last few plays.",
    "session_knn": "For the next track: the tracks of the past sessions most like this one.",
    "cf": "The favourites of the most similar listeners. A rival from the paper.",
    "mts": "Predicts the next track's topics from the last ones' labels. A rival from the paper.",
    "eue": "What similar listeners play in the mood of the listener's latest post. A rival from the paper.",
}
MEASURES = ("Precision", "Recall", "F1", "Coverage")


class Grid(NamedTuple):
    title: str
    columns: list[str]
    rows: list[list[str]]


def json_rows(evaluation: Results) -> list[dict[str, Any]]:
    return [
        {"model": entry.name, **row}
        for entry, scores in _scored(evaluation)
        for task in scores.tasks
        for row in scores.curve(task).to_dicts()
    ]


def tasks_of(named: dict[str, Scores]) -> list[str]:
    return [task for task in TITLES if any(task in scores.tasks for scores in named.values())]


def scored_on(named: dict[str, Scores], task: str, best_first: bool = True) -> dict[str, Scores]:
    having = [(name, scores) for name, scores in named.items() if task in scores.tasks]
    return dict(sorted(having, key=lambda entry: -(entry[1].mean(task) or 0)) if best_first else having)


def models(evaluation: Results) -> dict[str, Scores]:
    """The scores that are not an ablation's, with the served lists first."""
    found = {entry.name: scores for entry, scores in _scored(evaluation) if entry.setting is None}
    return dict(sorted(found.items(), key=lambda entry: entry[0] != SERVED))


def ablations(evaluation: Results) -> dict[str, dict[str, Scores]]:
    """Under a title for each setting: the unchanged model's scores, then those of each value."""
    groups: dict[str, dict[str, Scores]] = {}
    for entry, scores in _scored(evaluation):
        if entry.setting:
            bases = evaluation.scores.items()
            unchanged = {name: base.on(scores.tasks) for name, base in bases if name == entry.model}
            groups.setdefault(f"{entry.setting}, on {name_of(entry.model)}", unchanged)[entry.value] = scores
    return groups


def terminal_tables(evaluation: Results, width: int) -> Iterator[Grid]:
    measures = MEASURES if width >= 110 else MEASURES[-1:]
    for title, named in {"Models": models(evaluation), **ablations(evaluation)}.items():
        for table in accuracy_tables(named, measures, best_first=title == "Models"):
            yield table._replace(title=f"{title}. {table.title}")


def notes(evaluation: Results) -> list[str]:
    not_run = [f"{name_of(name)} was not run. {reason}" for name, reason in evaluation.not_run.items()]
    return [
        *evaluation.dates,
        *filter(None, [artists_sentence(evaluation)]),
        *not_run,
        *findings(models(evaluation)),
        *handicaps(evaluation),
    ]


def findings(named: dict[str, Scores]) -> list[str]:
    """For each task, the winner beside the served lists or, if those won, beside the next best."""
    sentences = []
    for task in tasks_of(named):
        winner, *others = (ranked := scored_on(named, task))
        if not others:
            continue
        other = SERVED if SERVED in others else others[0]
        best, behind = (ranked[name].mean(task) or 0 for name in (winner, other))
        if best == behind:
            sentences.append(
                f"{TITLES[task]}: {name_of(winner)} and {name_of(other)} tie, with an NDCG of {best:.3f}."
            )
            continue
        lead = f"{best / behind - 1:.1%} ahead" if behind else "ahead"
        clear = (
            "That is clear."
            if ranked[winner].ndcg(task, minus=ranked[other]).low > 0
            else "That could be chance."
        )
        sentences.append(
            f"{TITLES[task]}: {name_of(winner)} won, {lead} of {name_of(other)} "
            f"(NDCG {best:.3f} against {behind:.3f}). {clear}"
        )
    return sentences


def handicaps(evaluation: Results) -> list[str]:
    """What the served lists give up on purpose, if they are compared with a model that does not."""
    named = models(evaluation)
    rules = next((entry.settings.lists for entry in evaluation.entries if entry.name == SERVED), None)
    if not (rules and (rules.rest_after or rules.new_artists) and SERVED in named and len(named) > 1):
        return []
    return [
        "The served lists rotate new music or keep places for new artists, which costs NDCG by design, and "
        "the rivals do neither. To compare like with like, add: "
        "--set lists.rest_after=0 --set lists.new_artists=0"
    ]


def accuracy_tables(
    named: dict[str, Scores], measures: Sequence[str] = MEASURES, best_first: bool = True
) -> Iterator[Grid]:
    """A table for each task, in which the others are compared with the first that was named."""
    for task in tasks_of(named):
        first, rows = next(iter(scored_on(named, task, best_first=False))), []
        for name, scores in scored_on(named, task, best_first).items():
            top = scores.curve(task).row(-1, named=True)
            gap = "" if name == first else interval(scores.ndcg(task, minus=named[first]))
            figures = (f"{top[measure.lower()]:.4f}" for measure in measures)
            rows.append([name_of(name), f"{top['ndcg']:.4f}", gap, *figures, f"{fmean(scores.seconds):.1f}"])
        columns = ["", "NDCG", f"Minus {name_of(first)} (95%)", *measures, "Seconds"]
        yield Grid(f"{TITLES[task]}, top {K}", columns, rows)


def character_tables(named: dict[str, Scores]) -> Iterator[Grid]:
    """Whom each model serves, and with what kind of list."""
    columns = ["", "NDCG, light listeners", "NDCG, heavy listeners", "Popularity", "Artists"]
    for task in tasks_of(named):
        rows = [
            [
                name_of(name),
                _figure(scores.mean(task, heavy=False), ".4f"),
                _figure(scores.mean(task, heavy=True), ".4f"),
                _figure(scores.mean(task, "popularity"), ".1%"),
                _figure(scores.mean(task, "artists"), ".1f"),
            ]
            for name, scores in scored_on(named, task).items()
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

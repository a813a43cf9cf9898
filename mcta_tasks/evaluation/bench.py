"""The one loop over dates and settings, which evaluating, ablating and tuning share."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import partial

import polars as pl

from mcta_tasks.engine.repair import repairing
from mcta_tasks.engine.run import Run
from mcta_tasks.engine.start import start_run
from mcta_tasks.errors import GateFailed, MctaError
from mcta_tasks.evaluation.entries import OURS, Entry, choose_entries
from mcta_tasks.evaluation.next_track import Sessions, radio_lists, sessions_after
from mcta_tasks.evaluation.past import CannotRun
from mcta_tasks.evaluation.rivals import rival_lists
from mcta_tasks.evaluation.rivals.sessions import SESSION_RIVALS, session_lists
from mcta_tasks.evaluation.scores import Scores, score_lists
from mcta_tasks.evaluation.shared_labels import SharedLabels, shared_labels
from mcta_tasks.evaluation.split import (
    LIST_FOR_TASK,
    K,
    NothingToScore,
    Split,
    as_artists,
    split_artists,
    split_at,
)
from mcta_tasks.gates.judge import build
from mcta_tasks.operations import results
from mcta_tasks.settings import Settings
from mcta_tasks.settings.model_names import name_of
from mcta_tasks.steps import STEPS


@dataclass
class Results:
    entries: Sequence[Entry]
    last_date: date
    scores: dict[str, Scores] = field(default_factory=dict)
    not_run: dict[str, str] = field(default_factory=dict)
    """The reason, for each entry that failed on any date."""
    dates: list[str] = field(default_factory=list)
    """A sentence about each."""
    shared_labels: SharedLabels | None = None

    def or_fail(self) -> Results:
        if not self.scores:
            reasons = [f"{name} was not run. {why}" for name, why in self.not_run.items()]
            raise MctaError(
                "\n".join(reasons) or "No session has two tracks, so there is no next one to score."
            )
        return self


class Bench:
    """A log, read once, on which any entry can be scored as of any date."""

    def __init__(self, settings: Settings, today: date, progress: Callable[[str], None]) -> None:
        self.settings, self.today, self.progress = settings, today, progress
        run = repairing(settings, self._read)
        self.last_date = run.as_of - timedelta(settings.evaluation.days)
        """The last as-of date that leaves enough later days."""

    def _read(self) -> Run:
        run = start_run(STEPS, self.settings, None, self.today)
        self.catalogue = results.read_songs(run)
        self.events = self._as_songs(results.read_events(run))
        return run

    def _as_songs(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Any version of a song is a hit for any other."""
        others = self.catalogue.filter(pl.col("track_id") != pl.col("song"))
        return rows.with_columns(pl.col("track_id").replace(others["track_id"], others["song"]))

    def evaluate(self, entries: Sequence[Entry], dates: Sequence[date], next_track: bool = False) -> Results:
        evaluation = Results(entries, max(dates))
        for split in (
            split
            for first in sorted(set(dates))
            for split in self._splits(first, evaluation.dates, next_track)
        ):
            as_of = split.past.as_of
            for entry in (
                entry for entry in entries if entry.name not in evaluation.not_run and _takes_on(entry, split)
            ):
                self.progress(f"Scoring {name_of(entry.name)} as of {as_of}")
                earlier = evaluation.scores.pop(entry.name, None)
                try:
                    scores = repairing(self.settings, partial(self._score, entry, split))
                    evaluation.scores[entry.name] = earlier + scores if earlier else scores
                except CannotRun as error:
                    evaluation.not_run[entry.name] = str(error)
                except GateFailed as error:
                    evaluation.not_run[entry.name] = f"As of {as_of}: {error}"
        return evaluation

    def _splits(self, first: date, sentences: list[str], next_track: bool) -> Iterator[Split]:
        """The days from `first`, together or one by one, then their new artists, then their sessions."""
        rules, log = self.settings.evaluation, (self.events, self.catalogue)
        whole = split_at(*log, first, rules.days, self.settings)
        sentences.append(self._sentence(whole))
        if not rules.daily:
            yield whole
        for later in range(rules.days * rules.daily):
            with suppress(NothingToScore):
                yield split_at(*log, first + timedelta(later), 1, self.settings)
        with suppress(NothingToScore):
            if len((artists := split_artists(*log, first, self.settings)).later["new_artists"]):
                yield artists
        if next_track and len((sessions := sessions_after(whole, self.events)).cases):
            yield sessions

    def check_artists(self, evaluation: Results, as_of: date) -> None:
        """Similar artists are part of our own runs, so they are not made for rivals alone."""
        if any(entry.model in OURS for entry in evaluation.entries):
            run = start_run(STEPS, self.settings, as_of, self.today)
            try:
                build(run, "artists")
                evaluation.shared_labels = shared_labels(results.read_similar_artists(run), self.catalogue)
            except GateFailed as error:
                evaluation.not_run["The check of similar artists"] = str(error)

    def _score(self, entry: Entry, split: Split) -> Scores:
        started = time.perf_counter()
        if isinstance(split, Sessions) and entry.model in SESSION_RIVALS:
            ranked = session_lists(SESSION_RIVALS[entry.model], split.past, split.cases)
            return split.score(ranked, time.perf_counter() - started)
        if entry.model not in OURS:
            lists = rival_lists(entry.model, split, entry.settings)
            return score_lists(lists, split, time.perf_counter() - started)
        run = start_run(STEPS, entry.settings, split.past.as_of, self.today)
        build(run)
        if isinstance(split, Sessions):
            build(run, *STEPS)
            return split.score(self._as_songs(radio_lists(run, split)), results.seconds_spent(run))
        # If `discover` may hold tracks played long ago, its top K new ones can lie further down.
        rules = entry.settings.lists
        made = self._as_songs(results.read_lists(run, K if rules.discover_unplayed_ever else rules.length))
        made = as_artists(made, self.catalogue) if split.of_artists else made
        lists = {task: made.filter(list=LIST_FOR_TASK[task]) for task in split.later}
        return score_lists(lists, split, results.seconds_spent(run))

    def _sentence(self, split: Split) -> str:
        past, scored, days = split.past, len(split.listeners), self.settings.evaluation.days
        days -= max((past.as_of - self.last_date).days, 0)
        sample = f" (a seeded sample of {split.eligible:,})" if scored < split.eligible else ""
        how = ", each with its own lists" if self.settings.evaluation.daily else ""
        return (
            f"As of {past.as_of}: {len(past.listeners):,} listeners and {len(past.tracks):,} tracks. "
            f"Scored on the next {days} days{how}: {scored:,} listeners{sample}, "
            f"{split.later['new']['user_id'].n_unique():,} of them with a new track."
        )


def _takes_on(entry: Entry, split: Split) -> bool:
    """The radio is scored once, under the user's own settings. The cascade has no part in new artists."""
    if isinstance(split, Sessions):
        return entry.name in ("default", *SESSION_RIVALS)
    return entry.model not in SESSION_RIVALS and not (
        split.of_artists and entry.model in OURS.keys() - {"default"}
    )


def evaluate(
    settings: Settings,
    today: date,
    models: str | None,
    ablations: Sequence[str],
    dates: Sequence[date],
    progress: Callable[[str], None] = lambda _: None,
) -> Results:
    entries = choose_entries(models, ablations, settings)
    bench = Bench(settings, today, progress)
    evaluation = bench.evaluate(entries, dates or [bench.last_date], next_track=True).or_fail()
    bench.check_artists(evaluation, evaluation.last_date)
    return evaluation

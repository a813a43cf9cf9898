"""A listener's points and the parts of a track's score, worked out again from a run's outputs."""

from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from mcta_tasks import tables
from mcta_tasks.engine.inputs import Inputs
from mcta_tasks.engine.run import Run
from mcta_tasks.engine.saved_runs import load
from mcta_tasks.errors import MctaError, NoSuchRun
from mcta_tasks.model.arrays import Array, Ragged
from mcta_tasks.model.points import fade_rate
from mcta_tasks.model.sampling import listener_hashes
from mcta_tasks.model.scores import REJECTED
from mcta_tasks.ranking import mixes
from mcta_tasks.ranking.batch import Batch
from mcta_tasks.ranking.features import features_of
from mcta_tasks.ranking.parts import cascade_parts, ranker_parts
from mcta_tasks.ranking.ranker import expit, forests_of, rank
from mcta_tasks.ranking.reasons import phrase_texts
from mcta_tasks.ranking.sources import new_artists
from mcta_tasks.ranking.sources.cascade import anchors
from mcta_tasks.ranking.tastes import fading, names_of
from mcta_tasks.serving import items
from mcta_tasks.serving.database import Database, NothingPublished
from mcta_tasks.serving.versions import current_version
from mcta_tasks.settings import Settings
from mcta_tasks.steps import STEPS
from mcta_tasks.steps.batches import read_knowledge, read_listeners


def current_run(settings: Settings) -> Run:
    """The run that made the current version, to read its outputs."""
    if not (version := current_version(Database(settings.database_url))):
        raise NothingPublished
    with suppress(NoSuchRun):
        run = load(STEPS, settings, version.report.get("run", "none"))
        if all(job.manifest() for job in run.jobs(*STEPS)):
            return run
    raise NoSuchRun(
        f"The store no longer has the steps' outputs for {version}: a listener was forgotten since, they "
        "were pruned, or mcta, store.url or exclude.accounts has changed. The next run makes them again."
    )


def explain(settings: Settings, user_id: str, track_id: str | None) -> dict[str, Any]:
    run, hashed = current_run(settings).serving(user_id), listener_hashes(pl.Series([user_id])).item()
    chunk = next(chunk for chunk in range(run.chunks) if hashed <= run.hashes(chunk)[1])
    user = run.read(tables.LISTENERS, chunk)["user_id"].index_of(user_id)
    if user is None:
        raise MctaError(f"The logs before {run.as_of} do not have this listener, who gets the trending list.")
    given = Inputs(run.job_of(tables.LISTS))
    listener, knowledge = (
        read_listeners(given, chunk).between(user, user + 1),
        read_knowledge(given),
    )
    batch, chart = Batch(listener, knowledge, run.settings), knowledge.catalogue.chart
    explanation = {"user_id": user_id, "as_of": run.as_of, "points": _points(batch)}
    if track_id is None:
        return explanation
    recordings = run.read(tables.RECORDINGS)
    if (row := recordings["track_id"].index_of(track_id)) is None:
        raise MctaError(f"Nobody played the track {track_id!r} before {run.as_of}. Give a track's id.")
    track, named = (
        recordings["track"][row],
        recordings.select("track_id", "title", "artist").row(row, named=True),
    )
    versions = (recordings["track"] == track).arg_true().to_numpy()
    places = _places(run.read(tables.LISTS, chunk).filter(user_id=user_id), versions, chart)
    return explanation | {"track": named | {"lists": places} | _score(run, batch, track)}


def _points(batch: Batch) -> list[dict[str, Any]]:
    """The tastes, or for the cascade alone its points, strongest first. `kept` is what fading has left."""
    if batch.settings.ranker.method == "cascade" and not batch.settings.lists.mixes:
        points, name = batch.points, names_of(batch.catalogue, batch.pairs.track[anchors(batch)])
        size, age, log_score = np.diff(points.member_starts), points.idle + batch.absence[0], points.log_score
        fade = fade_rate(batch.settings.cluster.decay, points.share)
    else:
        name, (size, _, age, fade) = mixes.names(batch), fading(batch).values()
        log_score = np.log(batch.tastes.weight)
    strength = np.exp(log_score - log_score.max(initial=-np.inf))
    columns = {
        "name": name,
        "tracks": size,
        "idle_days": age,
        "kept": np.exp(-fade * age),
        "strength": strength,
    }
    return pl.DataFrame(columns)[np.argsort(-log_score, kind="stable")].to_dicts()


def _places(lists: pl.DataFrame, versions: Array, chart: pl.DataFrame) -> list[dict[str, Any]]:
    starts, shown = Ragged.unpacked(lists["items"], np.dtype(items.FIELDS))
    places = []
    for row in np.flatnonzero(np.isin(shown["track"], versions)):
        owner = int(np.searchsorted(starts, row, "right")) - 1
        reason = "".join(
            phrase_texts(shown[part][[row]], chart)["text"].item() for part in ("reason", "also")
        )
        places.append({"list": lists["list"][owner], "rank": int(row - starts[owner]) + 1, "reason": reason})
    return places


def _score(run: Run, batch: Batch, track: int) -> dict[str, Any]:
    _, candidates, scores, _ = rank(batch, forests_of(run.read(tables.RANKERS)))
    rows = np.flatnonzero(candidates.track == track)
    if (batch.pairs.marks[batch.pairs.track == track] & REJECTED).any():
        return {"score": None, "parts": {}, "note": "They rejected this track."}
    proposal, signals = new_artists.offered(batch)
    if not len(rows) and len(offered := signals[:, proposal.track == track].ravel()):
        parts = dict(zip(new_artists.SIGNALS, offered.tolist(), strict=True))
        return {
            "score": float(expit(offered.sum())),
            "parts": parts,
            "note": "The parts add up to its log odds as a new artist.",
        }
    if not len(rows):
        allowed = batch.knowledge.catalogue.allowed[track]
        note = (
            "No source put it forward to be ranked."
            if allowed
            else "It is unavailable, not yet released, or has a label that is left out."
        )
        return {"score": None, "parts": {}, "note": note}
    score = float(scores[rows[0]])
    if run.settings.ranker.method == "cascade":
        note = "The parts are logarithms. The score is their product, as a share of the listener's best."
        return {"score": score, "parts": cascade_parts(batch, track), "note": note}
    kind = "new" if candidates.pair[rows[0]] < 0 else "familiar"
    scored, features = features_of(batch, candidates)[kind]
    model = run.read(tables.RANKERS).filter(name=kind)["model"].first()
    parts = ranker_parts(kind, features[:, scored == rows[0]], str(model) if model else None)
    note = (
        f"The parts add up to its log odds by the {'ranker' if model else 'fixed blend'} for {kind} tracks."
    )
    return {"score": score, "parts": parts, "note": note}

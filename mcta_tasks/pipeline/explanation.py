"""A listener's points and the parts of a track's score, worked out again from a run's outputs."""

from typing import Any

import numpy as np
import polars as pl

from mcta_tasks import tables
from mcta_tasks.errors import MctaError
from mcta_tasks.model.points import fade_rate
from mcta_tasks.model.sampling import listener_hashes
from mcta_tasks.model.scores import REJECTED
from mcta_tasks.pipeline.inputs import read_knowledge, read_listeners, read_rankers
from mcta_tasks.pipeline.items import unpack
from mcta_tasks.pipeline.run import Run
from mcta_tasks.ranking.parts import cascade_parts, ranker_parts
from mcta_tasks.ranking.reasons import phrase_texts
from mcta_tasks.ranking.scoring import Batch
from mcta_tasks.ranking.tastes import leading_tracks, names_of


def explain(run: Run, user_id: str, track_id: str | None) -> dict[str, Any]:
    hashed = listener_hashes(pl.Series([user_id])).item()
    chunk = next(chunk for chunk in range(run.chunks) if hashed <= run.hashes(chunk)[1])
    user = run.read(tables.LISTENERS, chunk)["user_id"].index_of(user_id)
    if user is None:
        raise MctaError(f"The logs before {run.as_of} do not have this listener, who gets the trending list.")
    chart, knowledge = run.read(tables.CHART), read_knowledge(run, run.settings.lists.drop_unavailable)
    batch = Batch(read_listeners(run, chunk).between(user, user + 1), knowledge, run.settings)
    explanation = {"user_id": user_id, "as_of": run.as_of, "points": _points(batch, chart)}
    if track_id is None:
        return explanation
    track = chart["track_id"].index_of(track_id)
    if track is None:
        raise MctaError(f"Nobody played the track {track_id!r} before {run.as_of}. Give a track's id.")
    places = _places(run.read(tables.LISTS, chunk).filter(user_id=user_id), track, chart)
    named = chart.select("track_id", "title", "artist").row(track, named=True)
    return explanation | {"track": named | {"lists": places} | _score(run, batch, track)}


def _points(batch: Batch, chart: pl.DataFrame) -> list[dict[str, Any]]:
    """Strongest first. `kept` is the share of its score that fading has left a point."""
    points, own = batch.points, slice(*batch.points.starts)
    leading = leading_tracks(batch.pairs, points, batch.knowledge.catalogue.artist)
    log_score = points.log_score[own]
    return pl.DataFrame(
        {
            "name": names_of(leading, chart),
            "tracks": np.diff(points.member_starts)[own],
            "idle_days": points.idle[own],
            "kept": np.exp(-fade_rate(batch.settings.cluster.decay, points.share[own]) * points.idle[own]),
            "strength": np.exp(log_score - log_score.max(initial=-np.inf)),
        }
    )[np.argsort(-log_score, kind="stable")].to_dicts()


def _places(lists: pl.DataFrame, track: int, chart: pl.DataFrame) -> list[dict[str, Any]]:
    starts, items = unpack(lists["items"])
    places = []
    for row in np.flatnonzero(items["track"] == track):
        owner = int(np.searchsorted(starts, row, "right")) - 1
        reason = "".join(phrase_texts(np.array([items["reason"][row], items["also"][row]]), chart)["text"])
        places.append({"list": lists["list"][owner], "rank": int(row - starts[owner]) + 1, "reason": reason})
    return places


def _score(run: Run, batch: Batch, track: int) -> dict[str, Any]:
    own = slice(*batch.pairs.starts)
    rows = np.flatnonzero(batch.candidates.track == track)
    if (batch.pairs.marks[own][batch.pairs.track[own] == track] & REJECTED).any():
        return {"score": None, "parts": {}, "note": "They rejected this track."}
    if not len(rows):
        allowed = batch.knowledge.catalogue.allowed[track]
        note = "No source put it forward to be ranked." if allowed else "It is marked as unavailable."
        return {"score": None, "parts": {}, "note": note}
    score = float(batch.ranked(read_rankers(run))[1][rows[0]])
    if run.settings.ranker.method == "cascade":
        note = "The parts are logarithms. The score is their product, as a share of the listener's best."
        return {"score": score, "parts": cascade_parts(batch, rows[0]), "note": note}
    kind = "new" if batch.candidates.pair[rows[0]] < 0 else "familiar"
    scored, features = batch.features[kind]
    model = run.read(tables.RANKERS).filter(name=kind)["model"].first()
    parts = ranker_parts(kind, features[:, scored == rows[0]], str(model) if model else None)
    note = (
        f"The parts add up to its log odds by the {'ranker' if model else 'fixed blend'} for {kind} tracks."
    )
    return {"score": score, "parts": parts, "note": note}

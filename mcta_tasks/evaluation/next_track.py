"""The task `next`: given up to ten plays of a session, the next track that is not among them."""

from contextlib import closing
from dataclasses import dataclass, replace
from datetime import timedelta
from tempfile import TemporaryDirectory

import polars as pl

from mcta_tasks.engine.run import Run
from mcta_tasks.evaluation.past import midnight
from mcta_tasks.evaluation.rivals.sessions import in_sessions
from mcta_tasks.evaluation.scores import Scores, score_lists
from mcta_tasks.evaluation.split import PAIR, K, Split
from mcta_tasks.operations.contents import contents_of
from mcta_tasks.serving.database import Database
from mcta_tasks.serving.radio import RadioRequest, up_next
from mcta_tasks.serving.reading import Reader
from mcta_tasks.serving.staging import stage
from mcta_tasks.serving.versions import go_live

DAYS, GIVEN, CASES_EACH, MOST_LISTENERS = 3, 10, 12, 500


@dataclass(frozen=True)
class Sessions(Split):
    """Each case stands in the place of a listener, under an id of its own."""

    cases: pl.DataFrame
    """user_id, the real `listener`, and the tracks `given`, oldest first."""

    def score(self, lists: pl.DataFrame, seconds: float) -> Scores:
        """The intervals draw a listener with all their cases."""
        scores = score_lists({"next": lists}, self, seconds)
        real = pl.col("user_id").replace(self.cases["user_id"], self.cases["listener"])
        return replace(scores, listeners=scores.listeners.with_columns(real))


def sessions_after(split: Split, events: pl.DataFrame) -> Sessions:
    first, days = split.past.as_of, min(DAYS, split.days)
    plays = events.filter(
        pl.col("event") == "play",
        pl.col("timestamp").is_between(midnight(first), midnight(first + timedelta(days)), "left"),
    )
    listeners = split.listeners.join(plays, on="user_id", how="semi").sort("user")
    listeners = listeners.sample(min(MOST_LISTENERS, len(listeners)), seed=0)
    plays = in_sessions(plays.join(listeners, on="user_id").sort("user", "timestamp", "track_id"))
    before = (pl.col("track_id").shift(ago).over("session") for ago in range(GIVEN, 0, -1))
    cases = (
        plays.with_columns(given=pl.concat_list(before).list.drop_nulls())
        .filter(pl.col("given").list.len() > 0, ~pl.col("given").list.contains(pl.col("track_id")))
        .sample(fraction=1, shuffle=True, seed=0)
        .filter(pl.int_range(pl.len()).over("user") < CASES_EACH)
        .with_columns(listener="user_id", user_id=pl.int_range(pl.len()).cast(pl.String))
    )
    later = cases.select(PAIR)
    return Sessions(
        split.past,
        days,
        cases.select("user", "user_id", "plays"),
        split.eligible,
        later.clear(),
        {"next": later},
        cases.select("user_id", "listener", "given"),
    )


def radio_lists(run: Run, sessions: Sessions) -> pl.DataFrame:
    """The run is published to a database of its own, and asked by the code that serves the route."""
    contents, asking = contents_of(run, "evaluated", {}), sessions.cases["listener"].implode()
    chunks = (
        (lists.filter(pl.col("user_id").is_in(asking)), profiles) for lists, profiles in contents.chunks
    )
    with TemporaryDirectory(prefix="mcta-") as folder:
        db = Database(f"sqlite:///{folder}/serving.db")
        go_live(db, stage(db, replace(contents, chunks=chunks)))
        with closing(Reader(db)) as reader:
            rows = [
                (case, item["rank"], item["track_id"])
                for case, listener, given in sessions.cases.iter_rows()
                for item in up_next(reader, RadioRequest(listener, given, artist_cap=0, n=K)).items
            ]
    return pl.DataFrame(rows, {"user_id": pl.String, "rank": pl.Int64, "track_id": pl.String}, orient="row")

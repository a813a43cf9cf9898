from datetime import UTC, date, datetime, time, timedelta

import polars as pl
import pytest

from mcta_tasks.demo.logs import write_demo_logs
from mcta_tasks.settings import Settings
from mcta_tasks.tables import LOG, TRACKS

UNTIL = date(2026, 6, 1)
AS_OF = UNTIL - timedelta(14)


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("evaluation")
    write_demo_logs(folder, UNTIL, listeners=40, days=50)
    return folder


def settings_for(folder):
    files = {
        "logs.path": "logs",
        "logs.tracks": "tracks.csv",
        "evaluation.posts": "posts.csv",
        "home": "home",
    }
    paths = {name: str(folder / file) for name, file in files.items()}
    return Settings().changed(paths | {"engine.kind": "inline"})


def events_and_catalogue(folder):
    tracks = pl.read_csv(folder / "tracks.csv").with_columns(pl.col("labels").str.split("|"))
    return pl.read_parquet(folder / "logs"), tracks


def events_of(*rows):
    """Events from (listener, track, days after AS_OF[, event]), and a catalogue that names no track."""
    start = datetime.combine(AS_OF, time(), UTC)
    events = [(user, track, start + timedelta(day), *(kind or ["play"])) for user, track, day, *kind in rows]
    return pl.DataFrame(events, LOG.empty().drop("repeat").schema, orient="row"), TRACKS.empty()

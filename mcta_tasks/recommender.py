"""The lists from Python, for notebooks and other pipelines."""

import warnings
import weakref
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from datetime import UTC, date, datetime
from os import PathLike
from pathlib import Path
from shutil import rmtree
from tempfile import mkdtemp
from typing import TYPE_CHECKING, Any, Self

import polars as pl

from mcta_tasks.errors import MctaError
from mcta_tasks.ids import clean_id
from mcta_tasks.serving.choosing import audience_of
from mcta_tasks.serving.database import Database
from mcta_tasks.serving.neighbours import nearest_artists
from mcta_tasks.serving.radio import RadioRequest, up_next
from mcta_tasks.serving.reading import ListRequest, Reader
from mcta_tasks.settings import Settings, flattened, load_settings, settings_of

if TYPE_CHECKING:
    import pandas as pd

type Data = "pl.DataFrame | pl.LazyFrame | pd.DataFrame | str | PathLike[str]"
type Day = date | str
type Names = Iterable[str | int] | str | int
ITEMS = {"rank": int, "track_id": str, "title": str, "artist": str, "score": float, "reason": str}
OWN_PLACES = dict.fromkeys(["store.url", "serving.url"])


class Recommender:
    """Make one with `fit` or `open`. Each answer is a Polars frame, and each refusal an `MctaError`."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._reader = Reader(Database(settings.database_url))

    @classmethod
    def fit(
        cls,
        events: Data,
        tracks: Data | None = None,
        as_of: Day | None = None,
        settings: Mapping[str, Any] | None = None,
        waive: Names = (),
    ) -> Self:
        """Run every step and gate, in a temporary home that goes when the recommender does.

        `settings` are named as in `{"lists.length": 20}`. Neither `mcta.toml` nor a variable is read.
        """
        from mcta_tasks.gates.suites import waivers_of
        from mcta_tasks.operations.publish import run_day

        home = Path(mkdtemp(prefix="mcta-"))
        try:
            places = {
                "logs.path": _place(events, home / "events"),
                "logs.tracks": _place(tracks, home / "tracks"),
            }
            given = {name: place for name, place in places.items() if place}
            made = cls(settings_of(flattened(settings or {}) | given | OWN_PLACES | {"home": home}))
            run_day(
                made.settings,
                _day(as_of),
                _today(),
                waivers_of(made.settings, _names(waive), "Asked for in Python."),
            )
        except BaseException:
            rmtree(home, ignore_errors=True)
            raise
        weakref.finalize(made, rmtree, home, ignore_errors=True)
        return made

    @classmethod
    def open(cls, home: str | PathLike[str] | None = None, settings: Mapping[str, Any] | None = None) -> Self:
        """Read what a home serves. Without one, the settings are found as the commands find them."""
        given = flattened(settings or {})
        opened = cls(settings_of(given | {"home": home}) if home else load_settings(given=given))
        opened._reader.snapshot()
        return opened

    def recommend(
        self,
        user: str | int,
        list: str = "for_you",
        n: int = 10,
        as_of: Day | None = None,
        country: str | None = None,
        explicit: bool = True,
    ) -> pl.DataFrame:
        """rank, track_id, title, artist, score and reason. An unknown listener gets the trending list."""
        listing = self._reader.recommend(
            ListRequest(clean_id(str(user)), list, _day(as_of), _count(n), audience_of(country, explicit))
        )
        return pl.DataFrame(listing.items, ITEMS)

    def radio(
        self,
        user_id: str | int | None = None,
        tracks: Names = (),
        skipped: Names = (),
        artists: Names = (),
        exclude: Names = (),
        exclude_artists: Names = (),
        artist_cap: int | None = None,
        n: int = 10,
        country: str | None = None,
        explicit: bool = True,
    ) -> pl.DataFrame:
        """What to play next, as `POST /v1/recommendations` has it. What its note would say is a warning."""
        if artist_cap and artist_cap < 0:
            raise MctaError("artist_cap must be 0 or more.")
        request = RadioRequest(
            user_id=None if user_id is None else clean_id(str(user_id)),
            tracks=_names(tracks),
            skipped=_names(skipped),
            artists=_names(artists),
            exclude=_names(exclude),
            exclude_artists=_names(exclude_artists),
            artist_cap=artist_cap,
            n=_count(n),
            audience=audience_of(country, explicit),
        )
        listing = up_next(self._reader, request)
        if listing.note:
            warnings.warn(listing.note, stacklevel=2)
        return pl.DataFrame(listing.items, ITEMS)

    def similar(
        self, artist: str, n: int = 10, country: str | None = None, explicit: bool = True
    ) -> pl.DataFrame:
        """The nearest artists: artist, cosine and their best-known tracks."""
        found = nearest_artists(
            self._reader.snapshot(), clean_id(artist), _count(n), audience_of(country, explicit)
        )
        tracks = pl.List(pl.Struct({"track_id": pl.String, "title": pl.String}))
        return pl.DataFrame(asdict(found)["items"], {"artist": str, "cosine": float, "tracks": tracks})

    def explain(self, user: str | int, track: str | int | None = None) -> pl.DataFrame:
        """A listener's tastes, strongest first; or each `part` of a track's score, and its `value`."""
        from mcta_tasks.operations.explain import explain

        found = explain(self.settings, clean_id(str(user)), None if track is None else clean_id(str(track)))
        if track is None:
            return pl.DataFrame(
                found["points"],
                {"name": str, "tracks": int} | dict.fromkeys(("idle_days", "kept", "strength"), float),
            )
        if not (parts := found["track"]["parts"]):
            raise MctaError(f"This track has no score for this listener. {found['track']['note']}")
        return pl.DataFrame(list(parts.items()), {"part": str, "value": float}, orient="row")

    def evaluate(
        self,
        models: Sequence[str] | None = None,
        as_of: Day | Sequence[Day] | None = None,
        days: int | None = None,
        ablate: Names = (),
        daily: bool | None = None,
    ) -> pl.DataFrame:
        """The rows of `mcta evaluate --json`, on the logs and settings behind the current version."""
        from mcta_tasks.evaluation.bench import evaluate
        from mcta_tasks.evaluation.summary import json_rows
        from mcta_tasks.operations.explain import current_run

        settings = self.settings if self.settings.logs.path else current_run(self.settings).settings
        given = {"evaluation.days": days, "evaluation.daily": daily}
        settings = settings.changed({name: value for name, value in given.items() if value is not None})
        dates = [_day(day) for day in ([as_of] if isinstance(as_of, date | str) else as_of or ())]
        names = models if models is None or isinstance(models, str) else ",".join(models)
        return pl.DataFrame(json_rows(evaluate(settings, _today(), names, _names(ablate), dates)))

    def experiment(self, name: str | None = None) -> pl.DataFrame:
        """The rows of `mcta experiment --json`: each arm beside control, in the last experiment or this."""
        from mcta_tasks.operations.experiments.read_out import Row, rows_of
        from mcta_tasks.operations.experiments.readings import read_experiment

        kinds = dict.fromkeys(Row._fields, float) | {"arm": str, "measure": str, "listeners": int}
        return pl.DataFrame(rows_of(read_experiment(self.settings, _today(), name)), kinds, orient="row")


def _place(data: Data | None, file: Path) -> str | None:
    """A frame is saved, so that it is read as any log is."""
    if data is None or isinstance(data, str | PathLike):
        return None if data is None else str(data)
    try:
        frame = (
            data
            if isinstance(data, pl.DataFrame | pl.LazyFrame)
            else pl.from_pandas(data, include_index=any(data.index.names))
        )
        frame.lazy().sink_parquet(file)
    except (AttributeError, TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise MctaError(
            f"The {file.name} must be a path, or a Polars or pandas frame with one type in each column "
            f"({type(error).__name__})."
        ) from None
    return str(file)


def _day(day: Day | None) -> Any:
    try:
        return day and date.fromisoformat(str(day)[:10])
    except ValueError:
        raise MctaError(f"{day!r} is not a date. Write it as 2025-03-01.") from None


def _names(names: Names) -> list[str]:
    return [clean_id(str(name)) for name in ([names] if isinstance(names, str | int) else names)]


def _count(n: int) -> int:
    if n < 1:
        raise MctaError("n must be 1 or more.")
    return n


def _today() -> date:
    return datetime.now(UTC).date()

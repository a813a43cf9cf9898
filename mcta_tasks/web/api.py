"""The JSON routes."""

from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from pydantic import ConfigDict, Field

from mcta_tasks.errors import MctaError
from mcta_tasks.serving import neighbours
from mcta_tasks.serving.choosing import Item
from mcta_tasks.serving.database import NothingPublished
from mcta_tasks.serving.items import MAX_ITEMS
from mcta_tasks.serving.radio import RadioRequest, up_next
from mcta_tasks.serving.reading import Listing, ListRequest, OwnList, Reader
from mcta_tasks.web.parameters import MAX_EXCLUDED, MAX_PICKED, MAX_PLAYED, Name, Rights
from mcta_tasks.web.speed import Gatherer

LIST_PATH = "/v1/users/{user_id:path}/recommendations"
Names = list[Name]  # in ListQuery, `list` is a field


class AnyQuery(Rights):
    model_config = ConfigDict(extra="ignore")


class MixesQuery(AnyQuery):
    as_of: date | None = Field(None, description="That day's lists instead of the current ones.")


class ListQuery(MixesQuery):
    model_config = ConfigDict(extra="forbid")

    exclude: Names = Field([], max_length=MAX_PLAYED, description="Ids of tracks to leave out. Repeat it.")
    list: Name = Field("for_you", description="for_you, discover, new_artists, new_releases, mix_1, mix_2…")


class RadioBody(Rights):
    user_id: Name | None = Field(None, description="Their tastes count. An unknown one is no error.")
    tracks: list[Name] = Field([], max_length=MAX_PLAYED, description="Just played, the oldest first.")
    skipped: list[Name] = Field([], max_length=MAX_PLAYED, description="Just skipped, the oldest first.")
    artists: list[Name] = Field([], max_length=MAX_PICKED, description="Names to start from.")
    exclude: list[Name] = Field([], max_length=MAX_EXCLUDED, description="Never these tracks.")
    exclude_artists: list[Name] = Field([], max_length=MAX_PLAYED, description="Never these artists.")
    artist_cap: int | None = Field(
        None, ge=0, le=MAX_ITEMS, description="In any ten in a row. 0 is no cap. By default, the lists' own."
    )


@dataclass
class Mixes:
    as_of: date
    version: int
    mixes: list[OwnList]
    arm: str | None


@dataclass
class SimilarTracks:
    track_id: str
    items: list[Item]


@dataclass
class Health:
    status: Literal["ok", "empty", "unavailable"]
    version: int | None = None
    as_of: date | None = None
    age_seconds: int | None = None
    """Since the current version was made."""


@dataclass
class Problem:
    detail: str


PROBLEMS: dict[int | str, dict[str, Any]] = {
    404: {"model": Problem, "description": "No such list, date, artist or track."},
    422: {"model": Problem, "description": "A bad parameter."},
    503: {"model": Problem, "description": "The database is down, or nothing is published yet."},
}


def health_of(reader: Reader) -> Health:
    try:
        current = reader.snapshot()
    except NothingPublished:
        return Health("empty")
    except MctaError:
        return Health("unavailable")
    age = datetime.now(UTC) - current.made_at
    return Health("ok", current.version, current.as_of, round(age.total_seconds()))


def api_routes(reader: Reader) -> APIRouter:
    routes = APIRouter(responses=PROBLEMS)
    # Each has its own connection, so as not to wait for other routes.
    lists, stations = Gatherer(Reader(reader.db)), Gatherer(Reader(reader.db), profiles=True)

    @routes.get(LIST_PATH)
    async def recommendations(user_id: Name, query: Annotated[ListQuery, Query()]) -> Listing:
        """One of a listener's lists. An unknown listener gets the trending list, with `fallback` true."""
        request = ListRequest(user_id, query.list, query.as_of, query.n, query.audience, query.exclude)
        return await lists.answer(request, partial(lists.reader.listing, request))

    @routes.get("/v1/users/{user_id:path}/mixes")
    def mixes(user_id: Name, query: Annotated[MixesQuery, Query()]) -> Mixes:
        """A listener's mixes, each with the taste behind it. An unknown listener has none."""
        request = ListRequest(user_id, as_of=query.as_of, n=query.n, audience=query.audience)
        served = reader.snapshot_in(found := reader.look_up([request])[0], query.as_of)
        return Mixes(
            served.as_of,
            served.version,
            reader.lists_of(request._replace(arm=found.arm), served, "mix_"),
            found.arm,
        )

    @routes.get("/v1/artists/{artist:path}/similar")
    def similar_artists(artist: Name, query: Annotated[AnyQuery, Query()]) -> neighbours.SimilarArtists:
        """The nearest artists, with their best-known tracks. Letter case does not matter."""
        return neighbours.nearest_artists(reader.snapshot(), artist, query.n, query.audience)

    @routes.get("/v1/tracks/{track_id:path}/similar")
    def similar_tracks(track_id: Name, query: Annotated[AnyQuery, Query()]) -> SimilarTracks:
        """The nearest tracks."""
        return SimilarTracks(
            track_id, neighbours.nearest_tracks(reader.snapshot(), track_id, query.n, query.audience)
        )

    @routes.post("/v1/recommendations")
    async def radio(body: RadioBody) -> Listing:
        """What to play next: autoplay, a station, the rest of a playlist, or a newcomer's first list."""
        request = RadioRequest._make(getattr(body, name) for name in RadioRequest._fields)
        return await stations.answer(request.own_list, partial(up_next, stations.reader, request))

    @routes.get("/health", responses={503: {"model": Health}}, openapi_extra={"security": []})
    def health(response: Response) -> Health:
        """Whether the database answers, and how old the current version is. It needs no token."""
        found = health_of(reader)
        response.status_code = 503 if found.status == "unavailable" else 200
        return found

    return routes

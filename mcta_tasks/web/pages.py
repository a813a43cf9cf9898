"""The pages' routes, and what the Listener, Artist and Track pages show."""

from collections.abc import Callable
from contextlib import suppress
from datetime import date
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse
from fastapi.telemetry import TelemetryConfig

from mcta_tasks.errors import MctaError
from mcta_tasks.serving import neighbours, search
from mcta_tasks.serving.choosing import ANYONE, Item, items_of, picks_in
from mcta_tasks.serving.items import MAX_ITEMS
from mcta_tasks.serving.reading import ListRequest, NotFound, Reader
from mcta_tasks.serving.snapshot import Snapshot
from mcta_tasks.settings import Settings
from mcta_tasks.store import Place, open_place
from mcta_tasks.web import pictures, rendering
from mcta_tasks.web.experiment import experiment_content
from mcta_tasks.web.parameters import Name, status_of
from mcta_tasks.web.radio import RadioQuery, radio_page
from mcta_tasks.web.rendering import HEADERS, POLICY, Content, render
from mcta_tasks.web.runs import reports_in, runs

NO_TELEMETRY: TelemetryConfig = {"tracing": False, "metrics": False, "logs": False, "auto_configure": False}
MOST_MATCHES = 50
# A report is also opened as a file, where there is no page to go back to.
WAY_BACK = b'<main><p><a href="./">&larr; Back to Runs</a></p>'


def page_routes(
    load_settings: Callable[[], Settings], s3_options: Callable[[], dict[str, str]] = dict
) -> APIRouter:
    routes = APIRouter(include_in_schema=False, default_response_class=HTMLResponse)
    page = partial(rendering.page, load_settings)

    def store() -> Place:
        return open_place(load_settings().store_url, **s3_options())

    @routes.get("/")
    def home(version: int | None = None, stopped: date | None = None) -> HTMLResponse:
        return page("runs", "", lambda reader: runs(store, reader.db, version, stopped))

    @routes.get("/listener")
    def listener(user: Name = "") -> HTMLResponse:
        return page("listener", user, lambda reader: _listener(reader, user))

    @routes.get("/artist")
    def artist(name: Name = "") -> HTMLResponse:
        return page("artist", name, lambda reader: _artist(reader.snapshot(), name))

    @routes.get("/track")
    def track(find: Name = "") -> HTMLResponse:
        return page("track", find, lambda reader: _track(reader.snapshot(), find))

    @routes.get("/radio")
    def radio(query: Annotated[RadioQuery, Query()]) -> HTMLResponse:
        return page("radio", query.find, partial(radio_page, query))

    @routes.get("/experiment")
    def experiment(name: Name = "") -> HTMLResponse:
        return page("experiment", name, lambda reader: experiment_content(reader.db, name))

    @routes.get("/report")
    def report(name: Name) -> HTMLResponse:
        try:
            if name not in [report.name for report in reports_in(store())]:
                raise NotFound(f"There is no report {name!r}. Make one with: mcta evaluate LOGS")
            html = store().read(f"reports/{name}").replace(b"<main>", WAY_BACK, 1)
        except MctaError as error:
            return render("problem", {"page": "runs", "problem": str(error)}, status_of(error))
        # With no origin of its own, the link back would lose Airflow's login. No script runs either way.
        sandboxed = {"Content-Security-Policy": f"{POLICY}; sandbox allow-same-origin"}
        return HTMLResponse(html, headers=HEADERS | sandboxed)

    return routes


def _listener(reader: Reader, user: str) -> Content:
    served = reader.snapshot()
    lists = reader.lists_of(ListRequest(user, n=MAX_ITEMS), served)
    if not lists:
        similar = reader.listeners_like(user, served)
        return {"served": served, "suggestions": similar, "trending": _trending(served)}
    tastes = [own.taste for own in lists if own.taste]
    timeline = pictures.taste_timeline(tastes) if tastes else None
    return {"served": served, "lists": lists, "timeline": timeline}


def _trending(served: Snapshot) -> list[Item]:
    return items_of(picks_in(served, served.trending, ANYONE, 50))


def _artist(served: Snapshot, name: str) -> Content:
    if not name:
        trending = dict.fromkeys(item["artist"] for item in _trending(served) if item["artist"])
        return {"served": served, "suggestions": list(trending)[:8]}
    if not (matches := search.artists_like(served, name, 8)):
        return {"served": served}
    artist, *others = matches
    content = {
        "served": served,
        "artist": artist,
        "suggestions": others,
        "own": search.tracks_by(served, artist),
    }
    with suppress(NotFound):
        if (found := neighbours.nearest_artists(served, artist, 20)).artist == artist:
            content["nearest"] = found.items
    return content


def _track(served: Snapshot, text: str) -> Content:
    blocked = search.blocked_tracks(served)
    content = {"served": served, "blocked": blocked, "blocked_ids": {track.track_id for track in blocked}}
    if not (track := served.find(text)):
        matches = search.tracks_like(served, text, MOST_MATCHES) if text else []
        return content | {"matches": matches, "most": MOST_MATCHES}
    similar = [] if track.withheld else neighbours.nearest_tracks(served, text, 20)
    others = [version for version in served.versions[track.song] if version.code != track.code]
    return content | {"track": track, "similar": similar, "others": others}

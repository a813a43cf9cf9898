"""The Runs, Listener and Artist pages. Their links are relative, so they work under any prefix."""

from collections.abc import Callable
from contextlib import closing, suppress
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

from fastapi import APIRouter
from fastapi.responses import HTMLResponse
from fastapi.telemetry import TelemetryConfig
from jinja2 import Environment, FileSystemLoader

from mcta_tasks.errors import MctaError
from mcta_tasks.serving import history, neighbours, versions
from mcta_tasks.serving.choosing import ANYONE, Item, items_of, picks_in
from mcta_tasks.serving.database import Database, NothingPublished
from mcta_tasks.serving.items import MAX_ITEMS
from mcta_tasks.serving.reading import ListRequest, NotFound, Reader
from mcta_tasks.serving.snapshot import Snapshot
from mcta_tasks.settings import Settings
from mcta_tasks.store import Place, open_place
from mcta_tasks.web import pictures
from mcta_tasks.web.parameters import Name, status_of

NO_TELEMETRY: TelemetryConfig = {"tracing": False, "metrics": False, "logs": False, "auto_configure": False}
POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'self'; frame-ancestors 'self'"
)
HEADERS = {"Content-Security-Policy": POLICY, "Cache-Control": "no-store", "Referrer-Policy": "no-referrer"}
TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")), autoescape=True, trim_blocks=True
)
Content = dict[str, Any]


def page_routes(
    load_settings: Callable[[], Settings], s3_options: Callable[[], dict[str, str]] = dict
) -> APIRouter:
    routes = APIRouter(include_in_schema=False, default_response_class=HTMLResponse)

    def store() -> Place:
        return open_place(load_settings().store_url, **s3_options())

    def page(name: str, asked: str, content: Callable[[Reader], Content]) -> HTMLResponse:
        values, status = {"page": name, "asked": asked}, 200
        try:
            with closing(Reader(Database(load_settings().database_url))) as reader:
                values |= content(reader)
        except NothingPublished:
            name = "empty"
        except MctaError as error:
            name, status, values["problem"] = "problem", status_of(error), str(error)
        return HTMLResponse(TEMPLATES.get_template(f"{name}.html").render(values), status, HEADERS)

    @routes.get("/")
    def runs(version: int | None = None, stopped: date | None = None) -> HTMLResponse:
        return page("runs", "", lambda reader: _runs(store, reader.db, version, stopped))

    @routes.get("/listener")
    def listener(user: Name = "") -> HTMLResponse:
        return page("listener", user, lambda reader: _listener(reader, user))

    @routes.get("/artist")
    def artist(name: Name = "") -> HTMLResponse:
        return page("artist", name, lambda reader: _artist(reader.snapshot(), name))

    @routes.get("/report")
    def report(name: Name) -> HTMLResponse:
        try:
            if name not in _report_names(store()):
                raise NotFound(f"There is no report {name!r}. Make one with: mcta evaluate LOGS")
            html = store().read(f"reports/{name}")
        except MctaError as error:
            problem = TEMPLATES.get_template("problem.html").render(page="runs", problem=str(error))
            return HTMLResponse(problem, status_of(error), HEADERS)
        return HTMLResponse(html, headers=HEADERS | {"Content-Security-Policy": f"{POLICY}; sandbox"})

    return routes


def _runs(store: Callable[[], Place], db: Database, number: int | None, stopped: date | None) -> Content:
    found, failures = versions.list_versions(db), history.list_failures(db)
    current = next((version for version in found if version.current), None)
    asked: list[Any] = [v for v in found if v.number == number] + [f for f in failures if f.as_of == stopped]
    if (number or stopped) and not asked:
        raise NotFound("That run is not here. It may have been pruned, or made good by a later one.")
    reports = None
    with suppress(MctaError, OSError):  # the store being down must not hide the runs
        reports = _report_names(store())
    return {
        "versions": found,
        "failures": failures,
        "served": current,
        "shown": next(filter(None, [*asked, current, *found, *failures]), None),
        "on_hold": versions.is_on_hold(db),
        "charts": pictures.quality_charts(history.quality_series(db)),
        "reports": reports,
        "today": datetime.now(UTC).date(),
    }


def _report_names(store: Place) -> list[str]:
    files = sorted(store.files("reports"), key=lambda file: -file.modified)
    return [file.name.removeprefix("reports/") for file in files if file.name.endswith(".html")]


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
    try:
        return {"served": served, "found": neighbours.nearest_artists(served, name, 20)}
    except neighbours.UnknownArtist as unknown:
        return {"served": served, "suggestions": unknown.suggestions}

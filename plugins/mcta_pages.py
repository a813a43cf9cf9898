"""The Runs, Listener and Artist pages, under "Recommendations" in Airflow's menu."""

from functools import cache

from airflow.plugins_manager import AirflowPlugin
from starlette.types import ASGIApp, Receive, Scope, Send

from mcta_tasks.errors import MctaError
from mcta_tasks.settings import Settings, load_settings


def current_settings() -> Settings:
    from airflow.exceptions import AirflowNotFoundException
    from airflow.models import Connection

    settings = load_settings()
    if not (name := settings.airflow.database_connection):
        return settings
    try:
        return settings.changed({"serving.url": Connection.get_connection_from_secrets(name).get_uri()})
    except AirflowNotFoundException:
        raise MctaError(f"airflow.database_connection names {name!r}, which Airflow does not have.") from None


@cache
def pages() -> ASGIApp:
    from airflow.api_fastapi.core_api.security import requires_authenticated
    from fastapi import Depends, FastAPI

    from mcta_tasks.web.pages import NO_TELEMETRY, page_routes

    # The login covers only routes, so there is no OpenAPI document and no static folder.
    app = FastAPI(dependencies=[Depends(requires_authenticated())], openapi_url=None, telemetry=NO_TELEMETRY)
    app.include_router(page_routes(current_settings))
    return app


class LazyPages:
    """Every Airflow process loads the plugins, and only the web server should pay for importing the pages."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await pages()(scope, receive, send)
        finally:
            scope["query_string"] = b""  # keeps a listener's id out of Airflow's access log


class Recommendations(AirflowPlugin):
    name = "mcta"
    fastapi_apps = [{"name": "Recommendations", "app": LazyPages(), "url_prefix": "/mcta"}]
    external_views = [
        {
            "name": "Recommendations",
            "href": "mcta/",
            "url_route": "mcta",
            "destination": "nav",
            "nav_top_level": True,
        }
    ]

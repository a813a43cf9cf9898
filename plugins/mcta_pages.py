"""The Runs, Listener and Artist pages, under "Recommendations" in Airflow's menu."""

from functools import cache
from typing import Any

from airflow.plugins_manager import AirflowPlugin
from starlette.types import ASGIApp, Receive, Scope, Send

from mcta_tasks.errors import MctaError
from mcta_tasks.settings import Settings, load_settings
from mcta_tasks.settings.airflow import S3_EXTRAS, s3_variables


def current_settings() -> Settings:
    settings = load_settings()
    name = settings.airflow.database_connection
    return settings.changed({"serving.url": _connection(name).get_uri()}) if name else settings


def s3_options() -> dict[str, str]:
    name = load_settings().airflow.s3_connection
    variables = s3_variables(_connection(name)) if name else {}
    options = {variable: option for option, variable in S3_EXTRAS.items()}
    return {options.get(variable, variable.lower()): value for variable, value in variables.items()}


def _connection(name: str) -> Any:
    from airflow.exceptions import AirflowNotFoundException
    from airflow.models import Connection

    try:
        return Connection.get_connection_from_secrets(name)
    except AirflowNotFoundException:
        raise MctaError(f"Airflow has no connection {name!r}. Add it, or check the name.") from None


@cache
def pages() -> ASGIApp:
    from airflow.api_fastapi.core_api.security import requires_authenticated
    from fastapi import Depends, FastAPI

    from mcta_tasks.web.pages import NO_TELEMETRY, page_routes

    # The login covers only routes, so there is no OpenAPI document and no static folder.
    app = FastAPI(dependencies=[Depends(requires_authenticated())], openapi_url=None, telemetry=NO_TELEMETRY)
    app.include_router(page_routes(current_settings, s3_options))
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

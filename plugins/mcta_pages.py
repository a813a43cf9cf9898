"""The pages, under "Lists" in Airflow's menu."""

import re
from functools import cache
from typing import Any
from urllib.parse import unquote

from airflow.plugins_manager import AirflowPlugin
from starlette.types import ASGIApp, Receive, Scope, Send

from mcta_tasks.errors import MctaError
from mcta_tasks.settings import Settings, load_settings
from mcta_tasks.settings.airflow import database_url, s3_options


def current_settings() -> Settings:
    settings = load_settings()
    name = settings.airflow.database_connection
    return settings.changed({"serving.url": database_url(_connection(name))}) if name else settings


def current_s3_options() -> dict[str, str]:
    name = load_settings().airflow.s3_connection
    return s3_options(_connection(name)) if name else {}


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
    from fastapi.exceptions import RequestValidationError
    from starlette.exceptions import HTTPException

    from mcta_tasks.web.pages import NO_TELEMETRY, page_routes
    from mcta_tasks.web.rendering import bad_request, refused

    # The login covers only routes, so there is no OpenAPI document and no static folder.
    app = FastAPI(dependencies=[Depends(requires_authenticated())], openapi_url=None, telemetry=NO_TELEMETRY)
    app.exception_handler(HTTPException)(refused)
    app.exception_handler(RequestValidationError)(bad_request)
    app.include_router(page_routes(current_settings, current_s3_options))
    return app


class LazyPages:
    """Every Airflow process loads the plugins, and only the web server should pay for importing the pages."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await pages()(scope, receive, send)


class Unlogged:
    """Keeps listeners' ids out of Airflow's access log, which reads the query once the reply is sent.

    Airflow mirrors a page's address in its own, under /plugin/mcta, and in `next` when it asks for a login.
    """

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        address = unquote(unquote(f"{scope.get('path')}?{scope.get('query_string', b'').decode('latin-1')}"))
        try:
            await self.app(scope, receive, send)
        finally:
            if re.search(r"/mcta[/?]", address):
                scope["query_string"] = b""


class Recommendations(AirflowPlugin):
    name = "mcta"
    fastapi_apps = [{"name": "Recommendations", "app": LazyPages(), "url_prefix": "/mcta"}]
    fastapi_root_middlewares = [{"name": "mcta_unlogged", "middleware": Unlogged}]
    external_views = [
        {
            "name": "Lists",  # the menu cuts off a longer word
            "href": "mcta/",
            "url_route": "mcta",
            "destination": "nav",
            "nav_top_level": True,
        }
    ]

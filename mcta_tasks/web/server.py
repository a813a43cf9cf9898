"""`mcta serve`: the API and the pages behind one guard."""

import gc
import os
import socket
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from tempfile import TemporaryDirectory

import uvicorn
from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from uvicorn.supervisors import Multiprocess

from mcta_tasks.errors import MctaError
from mcta_tasks.serving.database import Database
from mcta_tasks.serving.reading import Reader
from mcta_tasks.serving.versions import current_version
from mcta_tasks.settings import Settings
from mcta_tasks.web.api import api_routes
from mcta_tasks.web.guard import Guard, is_loopback
from mcta_tasks.web.metrics import SHARED_COUNTS, Metrics
from mcta_tasks.web.pages import NO_TELEMETRY, page_routes
from mcta_tasks.web.parameters import MAX_BODY_BYTES, status_of
from mcta_tasks.web.rendering import bad_request, demo_command, refused
from mcta_tasks.web.speed import Express


def create_app(settings: Settings) -> FastAPI:
    db, token = Database(settings.database_url), settings.serving.token
    reader = Reader(db)
    metrics = Metrics(reader)
    app = FastAPI(
        title="mcta",
        version=version("mcta"),
        docs_url=None,  # these two pages would load scripts from another host
        redoc_url=None,
        telemetry=NO_TELEMETRY,
        dependencies=[Depends(HTTPBearer(auto_error=False))] if token else [],  # for OpenAPI: Guard checks it
        exception_handlers={MctaError: _failure, RequestValidationError: bad_request, HTTPException: refused},
    )
    app.include_router(api := api_routes(reader))
    app.get("/metrics", response_class=PlainTextResponse)(metrics.metrics)
    app.include_router(page_routes(lambda: settings))
    app.add_middleware(Express, router=api)
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_BODY_BYTES)
    app.add_middleware(Guard, token=token.get_secret_value() if token else None)
    app.add_middleware(metrics.timing)
    return app


def run_server(settings: Settings, workers: int = 1) -> None:
    host, port = settings.serving.host, settings.serving.port
    if not settings.serving.token and not is_loopback(host):
        raise MctaError(
            f"On {host}, other machines could read every listener's lists. "
            "Set MCTA_SERVING_TOKEN to a secret of 16 characters or more, or use 127.0.0.1."
        )
    db = Database(settings.database_url)
    # The access log is off because the paths hold listeners' ids.
    config = uvicorn.Config(
        partial(_lasting_app, settings),
        factory=True,
        workers=workers,
        access_log=False,
        log_level="warning",
        ws="none",
    )
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise MctaError(f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port.") from None
    address = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    print(f"The pages are at {address}/ and the API is described at {address}/openapi.json", flush=True)
    with suppress(MctaError):  # it must start while the database is down
        if (demo := demo_command(settings)) and not current_version(db):
            print(f"No lists are published here yet. For the demo's: {demo}", flush=True)
    if workers == 1:
        uvicorn.Server(config).run([listener])
        return
    with TemporaryDirectory(prefix="mcta-") as counts:
        os.environ[SHARED_COUNTS] = counts
        Multiprocess(config, [listener]).run()


def _lasting_app(settings: Settings) -> FastAPI:
    app = create_app(settings)
    # A full collection stops every request, while it walks all that was imported and learnt of the tracks.
    gc.freeze()
    gc.set_threshold(100_000)
    return app


async def _failure(_: Request, error: MctaError) -> JSONResponse:
    return JSONResponse({"detail": str(error)}, status_of(error))

"""What every page shares. Links are relative, so the pages work under any prefix."""

import shlex
from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from fastapi.exceptions import RequestValidationError
from jinja2 import Environment, FileSystemLoader
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse
from starlette.types import Receive, Scope, Send

from mcta_tasks.errors import MctaError
from mcta_tasks.serving.database import Database, NothingPublished
from mcta_tasks.serving.reading import Reader
from mcta_tasks.settings import Settings
from mcta_tasks.web.parameters import status_of

POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'self'; frame-ancestors 'self'"
)
HEADERS = {"Content-Security-Policy": POLICY, "Cache-Control": "no-store", "Referrer-Policy": "no-referrer"}
TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")), autoescape=True, trim_blocks=True
)
TEMPLATES.filters["argument"] = lambda text: "-- " * text.startswith("-") + shlex.quote(text)
Content = dict[str, Any]


def page(
    load_settings: Callable[[], Settings], name: str, asked: str, content: Callable[[Reader], Content]
) -> HTMLResponse:
    """The template `name` with its content, or a page that says why there is none."""
    values: Content = {"page": name, "asked": asked}
    status = 200
    try:
        values["demo"] = demo_command(settings := load_settings())
        with closing(Reader(Database(settings.database_url))) as reader:
            values |= content(reader)
    except NothingPublished:
        name = "empty"
    except MctaError as error:
        name, status, values["problem"] = "problem", status_of(error), str(error)
    return render(name, values, status)


def demo_command(settings: Settings) -> str | None:
    """How to serve the demo's lists, if it has made any."""
    home = settings.home / "demo"
    return f"mcta serve --set {shlex.quote(f'home={home}')}" if (home / "serving.db").exists() else None


def render(name: str, values: Content, status: int, headers: Mapping[str, str] | None = None) -> HTMLResponse:
    html = TEMPLATES.get_template(f"{name}.html").render(values)
    return HTMLResponse(html, status, {**HEADERS, **(headers or {})})


class Problem(JSONResponse):
    """A page for a browser, and JSON for a program and anywhere in the API."""

    def __init__(self, detail: str, status: int, headers: Mapping[str, str] | None = None) -> None:
        super().__init__({"detail": detail}, status, headers)
        self._detail, self._own_headers = detail, headers

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        if "text/html" in Request(scope).headers.get("accept", "") and not path.startswith("/v1/"):
            values = {
                "problem": self._detail,
                "status": self.status_code,
                "top": "../" * (path.count("/") - 1),
            }
            await render("problem", values, self.status_code, self._own_headers)(scope, receive, send)
        else:
            await super().__call__(scope, receive, send)


async def refused(_: Request, error: HTTPException) -> Problem:
    return Problem(error.detail, error.status_code, error.headers)


async def bad_request(_: Request, error: RequestValidationError) -> Problem:
    problems = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}." for e in error.errors())
    return Problem(" ".join(problems).encode(errors="replace").decode(), 422)

"""Lets in only requests with the token or, if there is none, those addressed to this machine."""

from base64 import b64decode
from contextlib import suppress
from functools import lru_cache
from hmac import compare_digest
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.types import ASGIApp, Receive, Scope, Send

from mcta_tasks.web.rendering import Problem

NO_TOKEN = Problem(
    "Send serving.token as `Authorization: Bearer TOKEN`, or as the password in a browser.",
    401,
    {"WWW-Authenticate": 'Basic realm="mcta"'},
)
# Another site's page could otherwise read the lists, by pointing its own name at 127.0.0.1.
FOREIGN_HOST = Problem("Without serving.token, this server answers only as localhost or 127.0.0.1.", 403)


class Guard:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token.encode() if token else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (scope["type"] == "http" and self._refusal(scope) or self._app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> ASGIApp | None:
        headers = dict(scope["headers"])
        if not self._token:
            return None if _is_local(headers.get(b"host", b"")) else FOREIGN_HOST
        given = _secret(headers.get(b"authorization", b""))
        return None if scope["path"] == "/health" or compare_digest(given, self._token) else NO_TOKEN


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


@lru_cache(maxsize=16)
def _is_local(host_header: bytes) -> bool:
    with suppress(ValueError):
        return is_loopback(urlsplit(f"//{host_header.decode()}").hostname or "")
    return False


def _secret(authorization: bytes) -> bytes:
    scheme, _, value = authorization.partition(b" ")
    if scheme.lower() == b"basic":
        with suppress(ValueError):
            return b64decode(value).partition(b":")[2]
    return value if scheme.lower() == b"bearer" else b""

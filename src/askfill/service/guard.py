"""What every request passes first: who may ask, from where, and how much they may send."""

import hmac
import re
from collections.abc import Collection

from msgspec import json
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MOST_JSON_BYTES, MOST_SHEET_BYTES = 5_000_000, 50_000_000

# Any port, since a tunnel may change it. Any other name may be an attacker's that points here.
_LOOPBACK = re.compile(rb"(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?", re.IGNORECASE)
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"cross-origin-opener-policy", b"same-origin"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"no-referrer"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
]


class TooLargeError(Exception):
    """A body over its limit."""

    def __init__(self, limit: int) -> None:
        super().__init__(f"The body is over the limit of {limit:,} bytes. Send it in parts.")


def refusal(status: int, cause: str) -> Response:
    headers = {"www-authenticate": "Bearer"} if status == 401 else None
    return Response(json.encode({"detail": cause}), status, headers, "application/json")


class Guard:
    """Only the paths in `public` can be had without the token."""

    def __init__(self, app: ASGIApp, token: str, public: Collection[str]) -> None:
        self._app, self._token, self._public = app, token.encode(), public

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        limit, size = MOST_SHEET_BYTES if scope["path"] == "/sheets" else MOST_JSON_BYTES, 0

        async def counting() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            if size > limit:  # a body in chunks announces no length
                raise TooLargeError(limit)
            return message

        async def hardening(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        await (self._refusal(scope, limit) or self._app)(scope, counting, hardening)

    def _refusal(self, scope: Scope, limit: int) -> Response | None:
        headers = dict(scope["headers"])
        host = headers.get(b"host", b"")
        if not _LOOPBACK.fullmatch(host):
            return refusal(403, "The Host header must be 127.0.0.1 or localhost.")
        if headers.get(b"origin", b"http://" + host) != b"http://" + host:
            return refusal(403, "Requests from other origins are not allowed.")
        scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
        known = hmac.compare_digest(token.strip(), self._token) and scheme.lower() == b"bearer"
        if not known and scope["path"] not in self._public:
            return refusal(401, "Send the study's token, as Authorization: Bearer TOKEN.")
        if int(headers.get(b"content-length", 0)) > limit:
            return refusal(413, str(TooLargeError(limit)))
        return None

"""Who may talk to the server: the Host and Origin checks, the token, and the headers that confine a browser."""

import base64
import hmac
import re
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import ip_address
from pathlib import PurePosixPath

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from deixis.errors import DeixisError
from deixis.server.replies import refusal

POLICY = (
    "default-src 'none'; script-src {code}; style-src {code}; img-src 'self' blob: data:; connect-src 'self'; "
    "font-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
HEADERS = {
    "Content-Security-Policy": POLICY.format(code="'self'"),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
# Swagger UI starts from an inline script, in a page that holds nobody's text.
DOCS_HEADERS = HEADERS | {"Content-Security-Policy": POLICY.format(code="'self' 'unsafe-inline'")}
# Starlette's content types follow Windows' registry, which may call a script plain text. No browser would run that.
TYPES = {
    ".css": "text/css; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".jpg": "image/jpeg",
    ".js": "text/javascript; charset=utf-8",
    ".md": "text/plain; charset=utf-8",
    ".png": "image/png",
    ".svg": "image/svg+xml",
}
_HOST = re.compile(r"(?:\[(?P<address>[0-9a-f:.]+)\]|(?P<name>[\w.-]+))(?::\d+)?", re.ASCII)


@dataclass(frozen=True)
class Access:
    host: str = "127.0.0.1"
    """What the server binds."""
    token: str | None = field(default=None, repr=False)
    names: tuple[str, ...] = ()
    """Further host names under which it may be reached."""

    def __post_init__(self) -> None:
        if self.token is not None and not re.fullmatch(r"[!-~]+", self.token):
            raise DeixisError("the token is empty, or has spaces or characters outside ASCII; choose another.")
        if unusable := [name for name in self.names if _host_name(name) != name.lower()]:
            raise DeixisError(f"--allow-host {unusable[0]}: is not a host name; give one without a scheme or a port.")
        if self.token is None and (self.names or not _is_loopback(self.host)):
            option = f"--allow-host {self.names[0]}" if self.names else f"--host {self.host}"
            raise DeixisError(f"{option}: lets other machines in, so it needs a token; set DEIXIS_TOKEN or --token.")

    def check_site(self, headers: Headers) -> None:
        """Another site can point a name of its own at this machine, or have its visitor's browser post here."""
        host = headers.get("host", "").lower()
        if not self._answers_to(_host_name(host)):
            raise HTTPException(403, f"Host {host[:80]!r} is not this server's name; add it with --allow-host.")
        origin = headers.get("origin")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            raise HTTPException(403, f"Origin {origin[:80]!r} is another site; use this server's own page.")

    def check_caller(self, headers: Headers) -> None:
        """For all that touches photos. An <img> or a link on another site sends no Origin, but says where it is."""
        if headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
            raise HTTPException(403, "the request comes from another site; use this server's own page.")
        if self.token and not hmac.compare_digest(_offered_token(headers), self.token.encode()):
            message = "the token is missing or wrong; send the header 'Authorization: Bearer TOKEN'."
            raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})

    def _answers_to(self, name: str) -> bool:
        if _is_loopback(name) or name in (each.lower() for each in (self.host, *self.names)):
            return bool(name)
        with suppress(ValueError):
            ip_address(name)  # unlike a name, an address cannot be pointed elsewhere
            return not _is_loopback(self.host)
        return False


@dataclass
class AccessMiddleware:
    """Middleware that checks each request's site, and sets each reply's `HEADERS` and content type."""

    app: ASGIApp
    access: Access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_confined(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers, path = MutableHeaders(scope=message), scope["path"]
                headers.update(DOCS_HEADERS if path == "/docs" else HEADERS)
                suffix = ".html" if path == "/" else PurePosixPath(path).suffix
                if message["status"] == 200 and suffix in TYPES:
                    headers["Content-Type"] = TYPES[suffix]
            await send(message)

        app = self.app
        if scope["type"] == "http":
            try:
                self.access.check_site(Headers(scope=scope))
            except HTTPException as error:
                app = refusal(error)
        await app(scope, receive, send_confined)


def _host_name(host: str) -> str:
    """Without its port and brackets. Empty if it is malformed."""
    match = _HOST.fullmatch(host.lower())
    return match["address"] or match["name"] if match else ""


def _is_loopback(name: str) -> bool:
    try:
        return ip_address(name).is_loopback
    except ValueError:
        return name.lower() == "localhost"


def _offered_token(headers: Headers) -> bytes:
    """A bearer token, or the password of basic authentication, which is all that Label Studio can send."""
    scheme, _, value = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(value).partition(b":")[2]
    return value.strip().encode() if scheme.lower() == "bearer" else b""

"""The content types of the page's and the docs' files.

Starlette asks `mimetypes`, which follows Windows' registry. That may call a script plain text, which no browser runs.
"""

from dataclasses import dataclass
from pathlib import PurePosixPath

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

TYPES = {
    ".css": "text/css; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".jpg": "image/jpeg",
    ".js": "text/javascript; charset=utf-8",
    ".md": "text/plain; charset=utf-8",
    ".png": "image/png",
    ".svg": "image/svg+xml",
}


@dataclass
class FixedContentTypes:
    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_typed(message: Message) -> None:
            if message["type"] == "http.response.start" and message["status"] == 200:
                suffix = ".html" if scope["path"] == "/" else PurePosixPath(scope["path"]).suffix
                if suffix in TYPES:
                    MutableHeaders(scope=message)["Content-Type"] = TYPES[suffix]
            await send(message)

        await self.app(scope, receive, send_typed)

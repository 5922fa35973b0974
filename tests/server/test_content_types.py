import mimetypes
import re

from deixis.server.access import TYPES
from deixis.server.app import PAGE


def test_content_types_do_not_follow_the_machine(server, monkeypatch):
    mimetypes.init()
    for suffix in TYPES:
        monkeypatch.setitem(mimetypes.types_map, suffix, "text/x-wrong")
    assert mimetypes.guess_type("app.js")[0] == "text/x-wrong"

    def type_of(route):
        return server.client.get(route).headers["content-type"].partition(";")[0]

    page = [f"/{file.relative_to(PAGE).as_posix()}" for file in PAGE.rglob("*.*")]
    docs = re.findall(r'(?:src|href)="(/[^"]+)"', server.client.get("/docs").text)
    assert docs and "text/x-wrong" not in set(map(type_of, page + docs))
    expected = {"/": "text/html", "/app.js": "text/javascript", "/styles/base.css": "text/css"}
    assert {route: type_of(route) for route in expected} == expected
    assert type_of("/gone.js") == "application/json"

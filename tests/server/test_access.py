import re

import httpx
import pytest
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException

from deixis import DeixisError
from deixis.server.access import Access
from deixis.server.app import PAGE
from deixis.server.label_studio.fetching import LabelStudio

TOKEN = "a-token-for-tests"


@pytest.fixture(scope="module")
def locked(start_server, server):
    return start_server(token=TOKEN, names=("photos.test",), label_studio=LabelStudio(server.url))


def admits(access, host):
    try:
        access.check_site(Headers({"host": host}))
    except HTTPException:
        return False
    return True


@pytest.mark.parametrize(
    ("host", "on_loopback", "beyond"),
    [
        ("localhost:8000", True, True),
        ("LOCALHOST", True, True),
        ("127.0.0.1:9", True, True),
        ("[::1]:8000", True, True),
        ("192.0.2.7:8000", False, True),
        ("[2001:db8::7]", False, True),
        ("photos.test:443", False, True),
        ("other.test", False, False),
        ("localhost.other.test", False, False),
        ("127.0.0.1.other.test", False, False),
        ("localhost:8000@other.test", False, False),
        ("", False, False),
    ],
)
def test_the_host_must_be_one_of_the_servers_names(host, on_loopback, beyond):
    assert admits(Access(), host) == on_loopback
    assert admits(Access("0.0.0.0", TOKEN, ("Photos.test",)), host) == beyond


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"host": "0.0.0.0"}, "needs a token"),
        ({"host": "::"}, "needs a token"),
        ({"host": ""}, "needs a token"),
        ({"host": "photos.test"}, "needs a token"),
        ({"names": ("photos.test",)}, "needs a token"),
        ({"host": "0.0.0.0", "token": ""}, "is empty"),
        ({"token": TOKEN, "names": ("https://photos.test",)}, "not a host name"),
    ],
)
def test_reaching_beyond_loopback_needs_a_token(options, cause):
    with pytest.raises(DeixisError, match=cause):
        Access(**options)


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.test"},
        {"Host": "other.test", "Origin": "http://other.test"},
        {"Origin": "http://other.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
    ids=str,
)
def test_another_site_can_neither_read_nor_upload(server, scene, headers):
    for response in (
        server.client.get(f"{scene}/picture", headers=headers),
        server.client.post(f"{scene}/find", json={"text": "the cup"}, headers=headers),
        server.client.post("/api/scenes", files={"photo": b"any"}, headers=headers),
    ):
        assert response.status_code == 403
        assert not any(name.startswith("access-control-") for name in response.headers)


def test_the_servers_own_page_can(server, scene):
    own = {"Origin": server.url, "Sec-Fetch-Site": "same-origin"}
    assert server.client.post(f"{scene}/find", json={"text": "the cup"}, headers=own).json()["matches"]
    assert server.client.get("/", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 200  # by a link


def test_every_route_but_health_and_the_webhook_needs_the_token(locked):
    paths = locked.client.get("/openapi.json").json()["paths"]
    routes = [(method, re.sub("{.*}", "0" * 32, path)) for path, methods in paths.items() for method in methods]
    with httpx.Client(base_url=locked.url, trust_env=False) as stranger:
        for offered in ("", f"Bearer {TOKEN[:-1]}", TOKEN, "Basic ?", "Bearer é".encode()):
            statuses = {
                path: stranger.request(method, path, headers={"Authorization": offered}).status_code
                for method, path in routes
            }
            assert [path for path, status in statuses.items() if status != 401] == ["/api/health", "/webhook"]
        assert stranger.get("/api/health").json()["token_required"]
    assert all(locked.client.request(*route).status_code != 401 for route in routes)


def test_the_token_may_be_a_password_and_the_host_an_allowed_name(locked):
    assert locked.client.get("/health", auth=("anyone", TOKEN), headers={"Host": "photos.test"}).status_code == 200
    assert locked.client.get("/health", auth=(TOKEN, "wrong")).status_code == 401


def test_the_page_is_served_under_a_strict_policy(server):
    response = server.client.get("/")
    assert response.content == (PAGE / "index.html").read_bytes()
    policy = response.headers["content-security-policy"]
    assert "default-src 'none'; script-src 'self';" in policy
    assert not re.search(r"unsafe|http|\*", policy)
    assert response.headers["x-content-type-options"] == "nosniff"


@pytest.mark.parametrize("path", ["/app.py", "/%2e%2e/app.py", "/..%2fapp.py", "/static-offline-docs/..%2fcore.py"])
def test_no_other_file_is_served(server, path):
    assert server.client.get(path).status_code == 404


def test_the_docs_load_only_from_the_server(server):
    response = server.client.get("/docs")
    addresses = re.findall(r'(?:src|href)="(.*?)"', response.text)
    assert len(addresses) == 3
    assert all(re.match(r"/\w", each) and server.client.get(each).is_success for each in addresses)
    assert "connect-src 'self'" in response.headers["content-security-policy"]

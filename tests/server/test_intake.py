import http.client
import json
import select
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

from deixis.server import intake, queues
from deixis.server.intake import ENCODED_BYTES, JSON_BYTES, MIB, PHOTO_BYTES
from deixis.server.service import UPLOADS

FORM = "multipart/form-data; boundary=edge"
HALF_SENT = {"Content-Type": FORM, "Content-Length": MIB}
OPENING = b'--edge\r\nContent-Disposition: form-data; name="photo"; filename="a.jpg"\r\n\r\n'


def begun(server, path, headers):
    """A request of which only the headers have been sent."""
    connection = http.client.HTTPConnection(server.url.removeprefix("http://"), timeout=60)
    connection.putrequest("POST", path)
    for header in headers.items():
        connection.putheader(*header)
    connection.endheaders()
    return closing(connection)


def outcome(connection):
    response = connection.getresponse()
    return response.status, json.load(response)["detail"]


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize(
    ("path", "kind", "limit"),
    [
        ("/api/scenes", FORM, PHOTO_BYTES),
        ("/api/find", FORM, PHOTO_BYTES),
        ("/api/find", "application/json", ENCODED_BYTES),
        ("/api/search", "application/json", JSON_BYTES),
    ],
)
def test_a_large_body_is_refused_before_any_of_it_is_sent(server, path, kind, limit):
    with begun(server, path, {"Content-Type": kind, "Content-Length": limit + MIB}) as connection:
        status, detail = outcome(connection)
    assert status == 413
    assert f"{limit // MIB} MiB" in detail


@pytest.mark.parametrize(
    ("path", "kind", "limit"), [("/api/scenes", FORM, PHOTO_BYTES), ("/api/search", "application/json", JSON_BYTES)]
)
def test_a_body_of_no_declared_length_is_refused_before_its_end(server, path, kind, limit):
    with begun(server, path, {"Content-Type": kind, "Transfer-Encoding": "chunked"}) as connection:
        for chunk in [OPENING] + [bytes(MIB)] * (limit // MIB + 1):
            connection.send(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        assert outcome(connection)[0] == 413


def test_a_photo_may_have_exactly_64_mib(server, photos):
    padded = (photos / "coffee.jpg").read_bytes().ljust(64 * MIB, b"\0")
    server.upload(("padded.jpg", padded))
    response = server.client.post("/api/scenes", files={"photo": ("padded.jpg", padded + b"\0")})
    assert response.status_code == 413
    assert response.json()["detail"].startswith("padded.jpg: is over the limit of 64 MiB")


def test_phrases_are_answered_while_uploads_fill_their_queue(server, scene, coffee, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(server.service.model, "see", lambda file: released.wait() and coffee)
    with ThreadPoolExecutor(UPLOADS) as clients:
        try:
            waiting = [clients.submit(server.upload, ("a.jpg", b"any")) for _ in range(UPLOADS)]
            wait_for(lambda: server.service.photos.slots.taken == UPLOADS)
            with begun(server, "/api/scenes", {"Content-Type": FORM, "Content-Length": MIB}) as connection:
                turned_away = connection.getresponse()
            assert (turned_away.status, turned_away.getheader("Retry-After")) == (503, "1")
            assert server.client.post(f"{scene}/find", json={"text": "the cup"}).json()["matches"]
            assert not any(each.done() for each in waiting)
        finally:
            released.set()
    assert len({each.result() for each in waiting}) == UPLOADS
    wait_for(lambda: server.service.uploads.taken == 0)


def test_a_stalled_or_broken_upload_gives_up_its_place(server, monkeypatch, capfd):
    headers = {"Content-Type": FORM, "Content-Length": MIB}
    with ExitStack() as broken:
        for _ in range(3):
            broken.enter_context(begun(server, "/api/scenes", headers)).send(OPENING)
        wait_for(lambda: server.service.uploads.taken == 3)
    wait_for(lambda: server.service.uploads.taken == 0)
    monkeypatch.setattr(intake, "SILENT_SECONDS", 0.05)
    with begun(server, "/api/scenes", headers) as stalled:
        assert outcome(stalled)[0] == 408
    assert server.service.uploads.taken == 0
    assert "Traceback" not in capfd.readouterr().err


def test_stalled_uploads_give_way_to_a_new_one(server, photos, monkeypatch):
    monkeypatch.setattr(queues, "STALLED_SECONDS", 0.1)
    with ExitStack() as stack:
        stalled = []
        for count in range(1, UPLOADS + 1):
            stalled.append(stack.enter_context(begun(server, "/api/scenes", HALF_SENT)))
            stalled[-1].send(OPENING)
            wait_for(lambda count=count: len(server.service.uploads.awaited) == count)
        stalled[0].send(b"x")  # a trickle is no advance
        server.upload(photos / "coffee.jpg")
        assert outcome(stalled[0])[0] == 408
    wait_for(lambda: server.service.uploads.taken == 0)


def test_a_trickle_does_not_keep_an_upload_alive(server, monkeypatch):
    monkeypatch.setattr(intake, "SILENT_SECONDS", 0.3)
    with begun(server, "/api/scenes", HALF_SENT) as slow:
        slow.send(OPENING)
        wait_for(lambda: slow.send(b"x") or select.select([slow.sock], [], [], 0)[0])
        assert outcome(slow)[0] == 408

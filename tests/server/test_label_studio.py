"""Against a mock that sends what Label Studio sends, and serves photos as it does."""

import asyncio
import io
import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from label_studio_sdk.converter.brush import decode_rle
from label_studio_sdk.label_interface import LabelInterface
from PIL import Image

from deixis import DeixisError
from deixis.server.label_studio import backend as routes
from deixis.server.label_studio.fetching import LabelStudio

LEGACY, PERSONAL, SHORT_LIVED = "0123abcd", "a.personal.token", "a.short-lived.token"
PHOTO = "/data/upload/1/coffee.jpg"
CONFIG = """<View>
  <Image name="picture" value="$photo"/>
  <TextArea name="prompt" toName="picture"/>
  <TextArea name="remark" toName="picture" perRegion="true"/>
  <RectangleLabels name="box" toName="picture">
    <Label value="Cup"/><Label value="Spoon" alias="cutlery"/>
  </RectangleLabels>
</View>"""
TASK_IDS = count(1)
UNREACHED = LabelStudio("http://studio.test")  # only asked where a photo would be


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        if self.headers["Authorization"] not in (f"Token {LEGACY}", f"Bearer {SHORT_LIVED}"):
            return self.reply(401)
        return self.reply(*self.server.replies.get(self.path, [404]))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        is_known = (self.path, body) == ("/api/token/refresh/", {"refresh": PERSONAL})
        self.reply(*((200, json.dumps({"access": SHORT_LIVED}).encode()) if is_known else [401]))

    def reply(self, status, body=b"", headers=()):
        self.send_response(status)
        for header in dict(headers).items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def mock(replies):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as site:
        site.replies, site.asked, site.url = replies, [], f"http://127.0.0.1:{site.server_port}"
        threading.Thread(target=site.serve_forever, args=(0.05,), daemon=True).start()
        yield site
        site.shutdown()


@pytest.fixture(scope="module")
def elsewhere(photos):
    with mock({PHOTO: (200, (photos / "coffee.jpg").read_bytes())}) as site:
        yield site


@pytest.fixture(scope="module")
def studio(elsewhere):
    with mock(dict(elsewhere.replies)) as site:
        yield site


@pytest.fixture(scope="module")
def backend(start_server, studio, elsewhere):
    server = start_server(label_studio=LabelStudio(studio.url))
    assert server.client.get("/health").json()["status"] == "UP"
    setup = {"project": "1.17", "schema": CONFIG, "hostname": elsewhere.url, "access_token": LEGACY}
    assert server.client.post("/setup", json=setup | {"extra_params": None}).json()["model_version"]
    return server


def predict(server, tasks, context=None, config=CONFIG, project="1.17"):
    params = {"login": None, "password": None, "context": context}
    body = {"tasks": tasks, "project": project, "label_config": config, "params": params}
    return server.client.post("/predict", json=body)


def typed(server, *lines, photo=PHOTO, task=0, area="prompt", **options):
    region = {"id": "x", "from_name": area, "to_name": "picture", "type": "textarea", "value": {"text": lines}}
    return predict(server, [{"id": task, "data": {"photo": photo}}], {"result": [region]}, **options)


def boxes(response):
    assert response.status_code == 200, response.text
    (prediction,) = response.json()["results"]
    return prediction["result"]


def in_pixels(box):
    value, across, down = box["value"], box["original_width"] / 100, box["original_height"] / 100
    x, y = value["x"], value["y"]
    return x * across, y * down, (x + value["width"]) * across, (y + value["height"]) * down


def test_it_is_off_without_a_label_studio_url(server):
    assert predict(server, []).status_code == server.client.get("/health").status_code == 404


def test_the_newest_typed_phrase_gets_its_box(backend, model, coffee):
    (box,) = boxes(typed(backend, "the spoon", "the cup on the saucer"))
    best = model.find(coffee, "the cup on the saucer").best
    assert in_pixels(box) == pytest.approx(best.xyxy)
    assert (box["from_name"], box["to_name"], box["type"]) == ("box", "picture", "rectanglelabels")
    assert box["score"] == pytest.approx(best.confidence, abs=1e-4)


@pytest.mark.parametrize(
    ("text", "labels"), [("Where is the red cup?", ["Cup"]), ("the spoon", ["cutlery"]), ("the table", [])]
)
def test_the_label_is_the_one_that_names_the_thing(backend, text, labels):
    assert boxes(typed(backend, text))[0]["value"]["rectanglelabels"] == labels


def test_a_config_may_have_one_label_or_none(backend):
    one = CONFIG.replace('<Label value="Spoon" alias="cutlery"/>', "").replace("Cup", "Thing")
    assert boxes(typed(backend, "the spoon", config=one))[0]["value"]["rectanglelabels"] == ["Thing"]
    (box,) = boxes(typed(backend, "the spoon", config=CONFIG.replace("RectangleLabels", "Rectangle")))
    assert (box["type"], "rectanglelabels" in box["value"]) == ("rectangle", False)


def test_a_plural_gets_a_box_for_each(backend, studio, cups, overlap):
    picture, expected = cups(220, 220, 220)
    picture.save(file := io.BytesIO(), "PNG")
    studio.replies["/cups.png"] = 200, file.getvalue()
    for text in ("the cups", "every cup"):
        found = boxes(typed(backend, text, photo="/cups.png"))
        assert [box["value"]["rectanglelabels"] for box in found] == [["Cup"]] * 3
        assert all(overlap(*pair) > 0.3 for pair in zip(sorted(map(in_pixels, found)), expected, strict=True))


def test_a_turned_photo_gets_the_box_of_the_upright_one(backend, studio, photos, things, overlap):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.open(photos / "coffee.jpg").transpose(Image.Transpose.ROTATE_90).save(file := io.BytesIO(), "JPEG", exif=exif)
    studio.replies["/data/local-files/?d=my%20photos/turned.jpg"] = 200, file.getvalue()
    (box,) = boxes(typed(backend, "the spoon", photo=f"{studio.url}/data/local-files/?d=my photos/turned.jpg"))
    assert overlap(in_pixels(box), things["spoon"]) > 0.5


def test_an_absent_thing_or_another_text_area_gives_no_box(backend):
    assert boxes(typed(backend, "a zebra")) == boxes(typed(backend, "the cup", area="remark")) == []


def test_a_photo_is_fetched_once(backend, studio):
    before, task = len(studio.asked), next(TASK_IDS)
    assert boxes(typed(backend, "the cup", task=task)) and boxes(typed(backend, "the spoon", task=task))
    assert studio.asked[before:] == [PHOTO]


def test_tasks_with_a_text_are_predicted_ahead_and_a_bad_one_is_named(backend, capfd):
    data = [{"photo": "/gone.jpg", "text": "the cup"}, {"photo": PHOTO}, {"photo": PHOTO, "text": "the cup"}]
    results = predict(backend, [{"id": 100 + at, "data": each} for at, each in enumerate(data)]).json()["results"]
    assert results[:2] == [[], []]
    assert results[2]["result"][0]["value"]["rectanglelabels"] == ["Cup"]
    assert "task 100" in capfd.readouterr().err


def ahead(*photos):
    return [{"id": next(TASK_IDS), "data": {"photo": photo, "text": "the cup"}} for photo in photos]


def test_what_is_done_is_sent_when_time_runs_out(backend, monkeypatch, capfd):
    timeouts, timeout, scene = [], asyncio.timeout, routes._scene

    async def never_the_slow_one(*arguments):
        if arguments[-1] == "/slow.jpg":
            timeouts[-1].reschedule(0)
            await asyncio.Event().wait()
        return await scene(*arguments)

    monkeypatch.setattr(asyncio, "timeout", lambda seconds: timeouts.append(timeout(seconds)) or timeouts[-1])
    monkeypatch.setattr(routes, "_scene", never_the_slow_one)
    done, *left = predict(backend, ahead(PHOTO, "/slow.jpg", PHOTO)).json()["results"]
    assert done["result"] and left == [[], []]
    assert "2 of 3 tasks are left to do" in capfd.readouterr().err
    assert predict(backend, ahead("/slow.jpg")).status_code == 503
    assert "would not wait longer" in capfd.readouterr().err


def test_what_is_done_is_sent_when_the_server_is_busy(backend, monkeypatch, capfd):
    seen, unseen = ahead(PHOTO, PHOTO)
    assert boxes(predict(backend, [seen]))
    monkeypatch.setattr(backend.service.photos.slots, "count", 0)
    done, left = predict(backend, [seen, unseen]).json()["results"]
    assert done["result"] and left == []
    assert "1 of 2 tasks are left to do: the server is busy" in capfd.readouterr().err


def test_a_large_project_fits_in_one_request(backend):
    tasks = [{"id": number, "data": {"photo": PHOTO}, "annotations": ["x" * 1000]} for number in range(5000)]
    assert predict(backend, tasks).json()["results"] == [[]] * 5000


def test_nothing_is_fetched_from_another_origin(backend, studio, elsewhere, photos):
    own, other = (site.url.removeprefix("http://") for site in (studio, elsewhere))
    studio.replies["/away"] = 302, b"", {"Location": elsewhere.url + PHOTO}
    studio.replies["/within"] = 307, b"", {"Location": PHOTO}
    for photo, cause in [
        (elsewhere.url + PHOTO, "nowhere else"),
        (f"//{other}{PHOTO}", "nowhere else"),
        (f"http://{own}@{other}{PHOTO}", "nowhere else"),
        (f"https://{own}{PHOTO}", "nowhere else"),
        ((photos / "coffee.jpg").as_uri(), "nowhere else"),
        (str(photos / "coffee.jpg"), "answered 404"),
        ("/away", "no redirect is followed"),
        ("/within", "no redirect is followed"),
    ]:
        response = typed(backend, "the cup", photo=photo)
        assert (response.status_code, cause in response.json()["detail"]) == (422, True), response.text
    assert elsewhere.asked == []


@settings(max_examples=300, derandomize=True, database=None, deadline=None)
@given(
    st.lists(st.sampled_from([*"/\\@:#?[]. \t\0é\ud800", "//", "http:", "studio.test", "other.test", ":80", "xn--"]))
)
def test_any_reference_is_refused_or_stays_at_the_origin(pieces):
    with suppress(DeixisError):
        url = UNREACHED.locate("".join(pieces))
        assert (url.scheme, url.raw_host, url.port) == ("http", b"studio.test", None)


def test_a_proxy_in_the_environment_is_not_used(backend, elsewhere, monkeypatch):
    monkeypatch.setenv("http_proxy", elsewhere.url)
    monkeypatch.setenv("no_proxy", "")
    assert boxes(typed(backend, "the cup", task=next(TASK_IDS)))
    assert elsewhere.asked == []


def test_a_large_photo_is_refused_with_or_without_its_length(backend, studio):
    studio.replies["/declared"] = 200, b"", {"Content-Length": 2**26 + 1}
    studio.replies["/undeclared"] = 200, bytes(2**26 + 1)
    for photo in ("/declared", "/undeclared"):
        assert "64 MiB" in typed(backend, "the cup", photo=photo).json()["detail"]


def test_the_api_key_may_be_of_either_kind_and_a_missing_one_is_named(start_server, backend, studio):
    for key in (LEGACY, PERSONAL):
        assert boxes(typed(start_server(label_studio=LabelStudio(studio.url, key)), "the cup"))
    assert "LABEL_STUDIO_API_KEY" in typed(backend, "the cup", project="another").json()["detail"]


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("<View>", "not XML"),
        ("<View/>", "no <RectangleLabels>"),
        ('<!DOCTYPE View [<!ENTITY a "b">]><View/>', "DOCTYPE"),
        (CONFIG.replace("$photo", "$image"), "no photo under 'image'"),
    ],
    ids=["broken", "no boxes", "doctype", "other field"],
)
def test_an_unusable_config_is_named(backend, config, cause):
    assert cause in typed(backend, "the cup", config=config).json()["detail"]


@pytest.mark.parametrize("url", ["localhost:8080", "ftp://localhost", "http://", "http://me:secret@localhost", ""])
def test_the_url_must_be_a_plain_web_address(url):
    with pytest.raises(DeixisError, match="not a plain web address"):
        LabelStudio(url)


@pytest.mark.parametrize("control", ["BrushLabels", "PolygonLabels", "Brush"])
def test_a_brush_or_polygon_control_gets_a_mask(backend, control, things, overlap):
    config = CONFIG.replace("RectangleLabels", control)
    (region,) = boxes(typed(backend, "the cup", config=config))
    value, size = region["value"], (region["original_width"], region["original_height"])
    assert (region["type"], value.get(control.lower())) == (control.lower(), ["Cup"] if "Labels" in control else None)
    assert LabelInterface(config).validate_region(region)
    if "rle" in value:
        points = np.argwhere(decode_rle(value["rle"]).reshape(*size[::-1], 4)[..., 3].T)
    else:
        points = np.multiply(value["points"], size) / 100
    assert overlap([*points.min(axis=0), *points.max(axis=0)], things["cup"]) > 0.8

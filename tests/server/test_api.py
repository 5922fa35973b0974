import base64
import io
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pillow_heif
import pytest
from PIL import Image

from deixis.explaining import describe
from deixis.masks.cutout import as_png


def saved(image, kind, **options):
    file = io.BytesIO()
    if kind == "HEIC":
        pillow_heif.from_pillow(image).save(file, **options)
    else:
        image.save(file, kind, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    ("route", "question", "arguments"),
    [
        ("find", {"text": "the cup", "all": True}, ["the cup", "--all"]),
        ("same", {"first": "a cup", "second": "the coffee"}, ["a cup", "the coffee"]),
        ("group", {"texts": ["a cup", "a spoon", "a zebra"]}, ["a cup", "a spoon", "a zebra"]),
    ],
)
def test_the_json_is_the_commands(server, photos, command, route, question, arguments):
    path = photos / "coffee.jpg"
    scene = server.upload((str(path), path.read_bytes()))
    reply = server.client.post(f"{scene}/{route}", json=question).json()
    printed = command(route, path, *arguments, "--json", "--threads", 1).stdout.splitlines()
    assert [json.dumps(each) for each in (reply if route == "group" else [reply])] == printed


def test_an_upload_gives_a_scene_until_it_is_deleted(server, photos):
    response = server.client.post(
        "/api/scenes", files={"photo": ("café <b>.jpg", (photos / "coffee.jpg").read_bytes())}
    )
    url = f"/api/scenes/{response.json()['id']}"
    expected = {"image": "café <b>.jpg", "width": 600, "height": 400, "picture": f"{url}/picture"}
    assert response.json().items() >= expected.items()
    assert server.client.get(url).json() == response.json()
    assert Image.open(io.BytesIO(server.client.get(f"{url}/picture").content)).format == "JPEG"
    assert server.client.delete(url).status_code == 204
    for gone in (server.client.get(f"{url}/picture"), server.client.post(f"{url}/find", json={"text": "the cup"})):
        assert gone.status_code == 404
        assert "upload the photo again" in gone.json()["detail"]


def test_the_one_shot_call_gives_the_same_answer_and_keeps_nothing(server, scene, photos, things, overlap):
    question = {"text": "the spoon", "closest": True, "min_confidence": 0}
    held = len(server.service.scenes.held)
    with (photos / "coffee.jpg").open("rb") as photo:
        once = server.client.post("/api/find", files={"photo": photo}, data=question).json()
    assert once == server.client.post(f"{scene}/find", json=question).json()
    assert overlap(once["matches"][0]["xyxy"], things["spoon"]) > 0.5
    assert len(server.service.scenes.held) == held


def test_a_photo_in_base64_or_a_form_may_bring_its_phrases(server, scene, photos):
    jpeg, texts = (photos / "coffee.jpg").read_bytes(), ["the spoon", "a zebra"]
    expected = [server.client.post(f"{scene}/find", json={"text": text}).json() for text in texts]
    assert server.client.post(f"{scene}/find", json={"texts": texts}).json() == expected
    assert (
        server.client.post("/api/find", files={"photo": ("coffee.jpg", jpeg)}, data={"texts": texts}).json() == expected
    )
    for photo in base64.encodebytes(jpeg).decode(), f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}":
        body = {"photo": photo, "name": "coffee.jpg"}
        assert server.client.post("/api/find", json=body | {"texts": texts}).json() == expected
    assert server.client.post("/api/find", json=body | {"text": texts[0]}).json() == expected[0]
    url = server.client.post("/api/scenes", json=body).headers["location"]
    assert server.client.post(f"{url}/find", json={"texts": texts}).json() == expected


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ('{"photo": "photos/coffee.jpg"}', 422, "no path or web address is opened"),
        ('{"photo": "é"}', 422, "is not base64"),
        ('{"photo": "YWJj", "name": "a.jpg"}', 422, "a.jpg: not a picture"),
        ('{"photo": "YWJj", "size": 3}', 422, "size: extra inputs"),
        ("[]", 422, "has no photo"),
        ('{"photo": ', 422, "not JSON"),
        ("[" * 100_000, 422, "not JSON"),
        ("[" + "[]," * 100_000, 413, "far more than a photo"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_photo_in_json_is_refused_with_its_cause(server, body, status, cause):
    response = server.client.post("/api/scenes", content=body, headers={"Content-Type": "application/json"})
    assert (response.status_code, cause in response.json()["detail"]) == (status, True), response.text


def test_masks_and_cut_outs_are_the_librarys_and_come_from_the_upload(server, model, coffee, photos):
    file = str(photos / "chelsea.jpg"), (photos / "coffee.jpg").read_bytes()  # its name must never be opened
    answer, question = model.find(coffee, "the spoon", masks=True), {"text": "the spoon", "masks": True}
    url = server.upload(file)
    for reply in (
        server.client.post(f"{url}/find", json=question),
        server.client.post("/api/find", files={"photo": file}, data=question),
    ):
        assert reply.json()["matches"] == answer.to_dict()["matches"]
    assert server.client.post(f"{url}/cutout", json={"text": "the spoon"}).content == as_png(answer.cutout())
    assert "is not there" in server.client.post(f"{url}/cutout", json={"text": "a zebra"}).json()["detail"]


def test_large_files_push_out_only_each_other(start_server, photos):
    small, padded = start_server(cache_bytes=2**21), (photos / "coffee.jpg").read_bytes().ljust(2**20, b"\0")
    first, _ = (small.upload(("padded.jpg", padded)) for _ in range(2))
    assert small.client.post(f"{first}/find", json={"text": "the cup"}).json()["matches"]
    refusal = small.client.post(f"{first}/find", json={"text": "the cup", "masks": True})
    assert refusal.status_code == 404 and "upload the photo again" in refusal.json()["detail"]


def test_further_keys_come_only_on_request(server, scene, model, coffee):
    def ask(**options):
        return server.client.post(f"{scene}/find", json={"text": "the zebra on the saucer"} | options).json()

    assert list(ask()) == ["image", "width", "height", "text", "matches"]
    assert ask(closest=True)["matches"] == []
    assert ask(closest=True)["closest"] == ask(min_confidence=0)["matches"][0]
    explanation = describe(model.find(coffee, "the zebra on the saucer")) | {"image": "coffee.jpg"}
    assert ask(explain=True)["explanation"] == json.loads(json.dumps(explanation))


def test_captions_reach_same_and_group(server, scene, model, coffee):
    captions = ["A cup stands on a saucer.", "A spoon lies by the coffee."]
    same = server.client.post(f"{scene}/same", json={"first": "a cup", "second": "the coffee", "context": captions})
    assert same.json()["probability"] == round(model.same(coffee, "a cup", "the coffee", context=captions), 4)
    groups = server.client.post(f"{scene}/group", json={"texts": captions, "captions": True}).json()
    assert [each["phrases"] for each in groups] == [list(each) for each in model.group(coffee, captions, captions=True)]


@pytest.mark.parametrize("kind", ["JPEG", "TIFF", "HEIC"])
def test_the_picture_is_an_upright_jpeg_without_metadata(server, photos, kind):
    upright = Image.open(photos / "coffee.jpg").resize((300, 200))
    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = 6, "a maker"
    file = saved(upright.transpose(Image.Transpose.ROTATE_90), kind, exif=exif.tobytes())
    summary = server.client.get(server.upload(("turned", file), picture=True)).json()
    assert (summary["width"], summary["height"]) == upright.size
    picture = Image.open(io.BytesIO(server.client.get(summary["picture"]).content))
    assert (picture.format, picture.size, dict(picture.getexif())) == ("JPEG", upright.size, {})
    assert np.abs(np.asarray(picture, float) - upright).mean() < 8


def test_a_large_photo_keeps_its_size_and_gets_a_small_picture(server, photos):
    file = saved(Image.open(photos / "coffee.jpg").resize((3900, 2600), Image.Resampling.NEAREST), "BMP")
    summary = server.client.get(server.upload(("large.bmp", file), picture=True)).json()
    assert (summary["width"], summary["height"]) == (3900, 2600)
    assert Image.open(io.BytesIO(server.client.get(summary["picture"]).content)).size == (1600, 1067)


def test_the_least_recently_used_scene_expires(start_server, server, scene, photos):
    size = server.service.scenes.get(scene.rpartition("/")[2]).size()
    small = start_server(cache_bytes=int(2.5 * size))
    first, second = (small.upload(photos / "coffee.jpg") for _ in range(2))
    small.client.post(f"{first}/find", json={"text": "the cup"})
    third = small.upload(photos / "coffee.jpg")
    assert [small.client.get(each).status_code for each in (first, second, third)] == [200, 404, 200]


def test_a_cache_smaller_than_a_scene_still_holds_the_newest(start_server, photos):
    tiny = start_server(cache_bytes=1000)
    scenes = [tiny.upload(photos / "coffee.jpg") for _ in range(2)]
    assert [tiny.client.get(each).status_code for each in scenes] == [404, 200]


def test_answers_are_the_same_among_other_clients(start_server, model, photos):
    server = start_server(model=model)
    scene = server.upload(photos / "coffee.jpg")

    def ask(job):
        url = server.upload(photos / "coffee.jpg") if job % 12 == 0 else scene
        text = ["the cup", "the spoon right of the cup", "a zebra"][job % 3]
        return server.client.post(f"{url}/find", json={"text": text, "closest": True}).json()

    alone = [ask(job) for job in (3, 1, 2)]
    with ThreadPoolExecutor(12) as clients:
        assert list(clients.map(ask, range(24))) == alone * 8


@pytest.mark.parametrize(
    ("route", "body", "cause"),
    [
        ("find", '{"text": "  "}', "is empty"),
        ("find", '{"text": "\\u732b"}', "outside the Latin script"),
        ("find", json.dumps({"text": "cup " * 201}), "201 words"),
        ("find", "{}", "needs either text or texts"),
        ("find", '{"text": "a cup", "texts": ["a cup"]}', "needs either text or texts"),
        ("find", '{"texts": []}', "texts: list should have at least 1"),
        ("find", "", "the body: field required"),
        ("find", '{"text": 3}', "text: input should be a valid string"),
        ("find", '{"text": "cup", "min_confidence": NaN}', "min_confidence: "),
        ("find", '{"text": "cup", "limit": 3}', "limit: extra inputs"),
        ("find", '{"text": "cup"', "not JSON"),
        ("same", '{"first": "a", "second": "b", "context": ["a"]}', "context.1: field required"),
        ("group", json.dumps({"texts": ["cup"] * 1001}), "at most 1000"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_question_is_refused_with_its_cause(server, scene, route, body, cause):
    response = server.client.post(f"{scene}/{route}", content=body, headers={"Content-Type": "application/json"})
    assert response.status_code == 422
    assert cause in response.json()["detail"]


@pytest.mark.parametrize("body", [b'{"text": "the cup \\ud800"}', b'{"\\ud800": 1}', b"\xff\xfe\xfd", b"[" * 100_000])
def test_odd_json_breaks_nothing(server, scene, body):
    response = server.client.post(f"{scene}/find", content=body, headers={"Content-Type": "application/json"})
    assert response.status_code < 500
    assert response.json().keys() & {"detail", "matches"}


def test_a_bad_upload_is_refused_with_its_cause(server, photos):
    jpeg = (photos / "coffee.jpg").read_bytes()
    huge = bytearray(saved(Image.new("L", (1, 1)), "BMP"))
    huge[18:26] = (20_000).to_bytes(4, "little") * 2
    for request, status, cause in [
        ({"files": {"photo": ("a: b.jpg", b"")}}, 422, "a: b.jpg: is empty"),
        ({"files": {"photo": ("notes.jpg", b"some words")}}, 422, "notes.jpg: not a picture"),
        ({"files": {"photo": ("cut.jpg", jpeg[:9000])}}, 422, "cut.jpg: is cut short"),
        ({"files": {"photo": ("huge.bmp", bytes(huge))}}, 422, "over the limit of 250 megapixels"),
        ({"files": {"image": ("a.jpg", jpeg)}}, 422, "photo: field required"),
        ({"files": {"photo": (None, str(photos / "coffee.jpg"))}}, 422, "no path or web address is opened"),
        ({"files": [("photo", ("a.jpg", jpeg))] * 2}, 400, "Too many files"),
        ({"content": jpeg}, 415, "curl -F photo=@FILE"),
        ({"content": b"junk", "headers": {"Content-Type": "multipart/form-data; boundary=x"}}, 400, "multipart"),
    ]:
        response = server.client.post("/api/scenes", **request)
        assert (response.status_code, cause in response.json()["detail"]) == (status, True), response.text


def test_other_slips_are_named(server, scene):
    assert "curl --json" in server.client.post(f"{scene}/find", data={"text": "the cup"}).json()["detail"]
    wrong_method = server.client.get(f"{scene}/find")
    assert (wrong_method.status_code, wrong_method.headers["allow"]) == (405, "POST")
    assert server.client.get("/api/nothing").json() == {"detail": "GET /api/nothing: no such route; see /docs."}


def test_without_an_index_health_says_so_and_search_says_how_to_get_one(server):
    assert server.client.get("/api/health").json().items() >= {"index": False, "token_required": False}.items()
    response = server.client.post("/api/search", json={"text": "a cup"})
    assert response.status_code == 404
    assert "--index" in response.json()["detail"]

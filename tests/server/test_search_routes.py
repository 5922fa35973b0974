import io
import shutil

import pytest
from PIL import Image

from deixis.index.core import Index


def search(server, text, **options):
    return server.client.post("/api/search", json={"text": text} | options).json()


def test_the_hits_are_the_indexs_own(indexed_server):
    index = indexed_server.service.index
    assert indexed_server.client.get("/api/health").json()["index"]
    assert search(indexed_server, "a cup")[0]["image"].endswith(("coffee.jpg", "large.jpg"))
    for options in ({"limit": 20}, {"limit": 3, "min_confidence": 0}):
        assert search(indexed_server, "a cup", **options) == [hit.to_dict() for hit in index.search("a cup", **options)]
    assert "is empty" in search(indexed_server, "")["detail"]


def test_a_hit_links_to_its_picture_and_opens_as_a_scene(indexed_server):
    client, hit = indexed_server.client, search(indexed_server, "a cat", links=True)[0]
    assert Image.open(io.BytesIO(client.get(hit["picture"]).content)).size == (451, 300)
    scene = client.post(hit["open"]).json()
    answer = client.post(f"/api/scenes/{scene['id']}/find", json={"text": "a cat"}).json()
    answer["matches"][0]["confidence"] = hit["matches"][0]["confidence"]  # a hit's speaks of the whole photo
    assert answer.items() <= hit.items()
    assert Image.open(io.BytesIO(client.get(scene["picture"]).content)).size == (451, 300)


def test_more_like_a_hit_or_an_upload_and_a_hits_cut_out(indexed_server, photos, things, overlap):
    client = indexed_server.client
    [hit] = [each for each in search(indexed_server, "a cup", links=True) if each["image"].endswith("large.jpg")]
    box = hit["matches"][0]["xyxy"]
    [other] = client.post(hit["similar"], json={"box": box, "limit": 1}).json()
    assert other["image"].endswith("coffee.jpg") and overlap(other["matches"][0]["xyxy"], things["cup"]) > 0.5
    [cat] = client.post(f"{indexed_server.upload(photos / 'chelsea.jpg')}/similar", json={}).json()
    assert cat["image"].endswith("chelsea.jpg") and cat["matches"][0]["label"] == "whole photo"
    cutout = client.post(f"{client.post(hit['open']).headers['location']}/cutout", json={"text": "a cup"})
    assert Image.open(io.BytesIO(cutout.content)).width == pytest.approx(box[2] - box[0], rel=0.15)


def test_only_the_indexed_photos_are_served(start_server, model, photos, tmp_path):
    (folder := tmp_path / "photos").mkdir()
    shutil.copy(photos / "coffee.jpg", folder / "indexed.jpg")
    index = Index(tmp_path / "index", model)
    index.update(folder)
    server, other = start_server(index=index), shutil.copy(photos / "chelsea.jpg", folder / "later.jpg")
    for key, status in [("0" * 32, 404), ("later.jpg", 422), (str(other).replace("/", "%2F"), 404), ("' OR ''='", 422)]:
        assert server.client.get(f"/api/hits/{key}/picture").status_code == status
        assert server.client.post(f"/api/hits/{key}/open").status_code == status

    hit = search(server, "a cup", links=True)[0]
    (folder / "indexed.jpg").unlink()
    (folder / "indexed.jpg").symlink_to(other)
    for response in (server.client.get(hit["picture"]), server.client.post(hit["open"])):
        assert response.status_code == 404
        assert "has changed" in response.json()["detail"]

"""Looking closely at large photos."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import deixis
from deixis.boxes import share_inside
from deixis.encoders.groups import ZOOM
from deixis.encoders.regions import Regions
from deixis.segmentation.pixels import photo_of
from deixis.vision.tiles import MOST_TILES, OVERLAP, is_cut, merged, tiles_of


@pytest.mark.parametrize("seed", range(30))
def test_every_small_box_lies_whole_in_some_tile_and_the_tiles_are_few(seed):
    rng = np.random.default_rng(seed)
    size = rng.permutation([rng.integers(400, 20_000), rng.integers(30, 6_000)])
    tiles = np.array(tiles_of(*size))
    assert 2 <= len(tiles) < 2 * MOST_TILES
    sides = 0.9 * OVERLAP * (tiles[-1, 2:] - tiles[-1, :2])
    corners = rng.random((200, 2)) * (size - sides)
    assert share_inside(np.hstack([corners, corners + sides]), tiles).max(axis=1) == pytest.approx(1)


def test_only_an_inner_edge_cuts_a_box():
    boxes = np.array([[0, 0, 0.5, 0.5], [0.5, 0.2, 1, 0.6], [0.2, 0.5, 0.6, 1]])
    assert is_cut(boxes, (0, 0, 60, 100), (100, 100)).tolist() == [False, True, False]


def test_a_small_cup_in_a_panorama_is_found_once_and_the_scene_can_be_saved(model, photos, overlap, tmp_path):
    picture = Image.open(photos / "rocket.jpg").crop((0, 300, 640, 420)).resize((2000, 375))
    picture.paste(Image.open(photos / "coffee.jpg").crop((150, 5, 430, 315)).resize((44, 48)), (1180, 150))
    assert not model.find(picture, "a cup")
    high = deixis.load(quality="high", threads=model.runtime.threads)
    high.see(picture).save(tmp_path / "scene")
    scene = deixis.Scene.load(tmp_path / "scene")
    assert photo_of(replace(scene, preview=b""), picture).width == 2000  # masks accept its photo, as from an index
    (match,) = model.find(scene, "a cup", limit=None).matches
    assert overlap(match.xyxy, (1183, 152, 1221, 197)) > 0.5


def test_merging_thousands_of_regions_keeps_one_of_each_and_takes_little_memory(coffee):
    corners = 10.0 * np.indices((60, 50)).reshape(2, -1).T
    view = replace(coffee.regions.where(np.zeros(3000, int)), xyxy=np.hstack([corners, corners + 8]))
    better = replace(view, xyxy=view.xyxy + 0.1, label_logit=view.label_logit + 1)
    tracemalloc.start()
    kept = merged([view.where(np.arange(100, 3000)), better.where(np.arange(200))])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.array_equal(kept.xyxy, np.vstack([view.xyxy[200:], better.xyxy[:200]]))
    assert peak < 2 * 4 * 3000**2  # IoU for all pairs at once takes several tables of float32


def test_a_tiles_object_is_judged_alike_whatever_lies_far_from_it(model, coffee):
    def in_tile(regions, corner):
        zooms = np.full((len(regions), 1), 25, ZOOM.dtype)
        return replace(regions, xyxy=regions.xyxy + corner, features={**regions.features, ZOOM: zooms})

    own = coffee.regions.where(model.recogniser.features(coffee, "cup", model.verifier)[0][:2])
    chances = []
    for count in 1, 6:
        views = [in_tile(own, 1000 * at) for at in range(count)]
        scene = replace(coffee, regions=Regions.joined(views), width=6000, height=6000)
        chances.append(model.recogniser.recognise(scene, ["cup"], model.verifier)["cup"].probabilities[:count])
    assert chances[1] == pytest.approx(chances[0].repeat(6), abs=0.002)

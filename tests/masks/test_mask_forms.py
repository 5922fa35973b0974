"""Each form of a mask, read back by the tool that it is meant for."""

import json

import numpy as np
import pytest
from label_studio_sdk.converter.brush import decode_rle
from PIL import Image
from pycocotools import mask as coco_mask
from supervision import polygon_to_mask

from deixis.masks import mask as masks
from deixis.masks.cutout import cut_out
from deixis.masks.mask import Mask, Patch
from deixis.masks.polygons import polygons, single_polygon
from deixis.masks.rle import brush_rle, coco_rle


def exactly(array):
    height, width = array.shape
    return Mask(width, height, (Patch.of(np.where(array, 1.0, -1.0), (0, 0, width, height)),))


def blobs(seed):
    """With holes and several pieces, which often touch the frame."""
    random = np.random.default_rng(seed)
    (x1, y1), (x2, y2) = random.choice([0, 7], 2).tolist(), random.choice([150, 160], 2).tolist()
    return Mask(160, 160, (Patch.of(random.normal(1.5, 3, (9, 7)), (x1, y1, x2, y2)),))


def overlap(first, second):
    return np.logical_and(first, second).sum() / np.logical_or(first, second).sum()


DOT, RING = np.pad([[True]], 3), np.pad(np.pad(np.zeros((3, 4), bool), 2, constant_values=True), 1)
SHAPES = [np.ones((1, 1), bool), np.ones((200, 120), bool), np.ones((9, 1), bool), np.eye(6, dtype=bool), DOT, RING]
CASES = [*map(exactly, SHAPES), *map(blobs, range(12))]


@pytest.mark.parametrize("mask", CASES)
def test_run_lengths_and_the_stored_form_are_exact(mask):
    array = mask.to_array()
    expected = coco_mask.encode(np.asfortranarray(array, np.uint8))
    assert coco_rle(mask) == expected | {"counts": expected["counts"].decode()}
    assert (decode_rle(brush_rle(mask)).reshape(*array.shape, 4) == 255 * array[..., None]).all()
    assert Mask.from_stored(json.loads(json.dumps(mask.to_stored()))) == mask


@pytest.mark.parametrize("mask", CASES)
def test_polygons_keep_holes_and_pieces(mask):
    array = mask.to_array()
    for rings in (polygons(mask), [single_polygon(mask)]):
        filled = coco_mask.merge(coco_mask.frPyObjects([each.ravel().tolist() for each in rings], *array.shape))
        assert overlap(coco_mask.decode(filled), array) >= 0.98
    painted = polygon_to_mask(single_polygon(mask, through_pixels=True), (mask.width, mask.height))
    assert overlap(painted, array) >= 0.98


def test_a_union_and_expanding_in_strips_change_no_pixel(monkeypatch):
    first, second = blobs(0), blobs(1)
    expected = first.to_array() | second.to_array()
    monkeypatch.setattr(masks, "STRIP_PIXELS", 1000)
    assert (Mask.union([first, second]).to_array() == expected).all()


def test_a_cutout_has_a_narrow_soft_edge_and_hides_nothing():
    y, x = np.mgrid[:20, :20]
    disc = Mask(900, 900, (Patch.of(8 - np.hypot(x - 9.5, y - 9.5), (50, 50, 850, 850)),))
    pixels = np.asarray(cut_out(Image.new("RGB", (900, 900), "white"), disc))
    alpha = pixels[..., 3]
    assert ((alpha > 127) == disc.cropped()[0]).mean() > 0.999
    assert 0.5 < ((alpha > 0) & (alpha < 255)).sum() / (np.pi * len(alpha)) < 2
    assert not pixels[alpha == 0].any() and (pixels[alpha > 0][:, :3] == 255).all()

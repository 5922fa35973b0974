"""SAM 2's graphs against the publisher's model in float32."""

import numpy as np
import onnx
import torch
from PIL import Image
from transformers import Sam2Model

from deixis.encoders.sam2.spec import CELL, PIXEL_DEVIATION, PIXEL_MEAN, REPOSITORY, REVISION
from deixis.runtime import WEIGHT_LEVELS

SIDE = 448  # here the publisher pads no window, so both compute the same function


def test_int8_gives_the_publishers_masks(model, photos, things):
    picture, cells = Image.open(photos / "astronaut.jpg").resize((SIDE, SIDE)), SIDE // CELL
    boxes = np.array([things[name] for name in ("woman", "flag", "helmet", "shuttle")]) / 512 * SIDE
    reference = Sam2Model.from_pretrained(REPOSITORY, revision=REVISION).eval()
    reference.backbone_feature_sizes = [(cells * scale,) * 2 for scale in (4, 2, 1)]
    reference.prompt_encoder.image_embedding_size, reference.prompt_encoder.input_image_size = (cells, cells), SIDE
    pixels = torch.from_numpy((np.asarray(picture) - PIXEL_MEAN) / PIXEL_DEVIATION).permute(2, 0, 1)[None]
    with torch.no_grad():
        expected = reference(pixels, input_boxes=torch.tensor(boxes - 0.5)[None].float()).pred_masks[0].numpy()

    encoded = model.mask_model.encode(picture)
    for box, theirs in zip(boxes, expected, strict=True):
        ours = model.mask_model.decode(encoded, box / CELL, np.array([0, 0, cells, cells]))[1:]
        assert np.corrcoef(ours.ravel(), theirs.ravel())[0, 1] > 0.99
        ours, theirs = ours.mean(axis=0) > 0, theirs.mean(axis=0) > 0
        assert (ours & theirs).sum() / (ours | theirs).sum() > 0.95


def test_no_weight_can_saturate_without_vnni(model):
    constants = onnx.load(model.mask_model.folder / "image.onnx").graph.initializer
    levels = [onnx.numpy_helper.to_array(each) for each in constants if each.data_type == onnx.TensorProto.INT8]
    assert max(np.abs(each).max() for each in levels) == WEIGHT_LEVELS

"""`python -m deixis.training.regions`."""

from pathlib import Path

import numpy as np
import onnxruntime

from deixis.boxes import iou
from deixis.datasets import Example
from deixis.datasets.coco import AnnotatedPhoto
from deixis.encoders.owlvit.spec import TEXTURE
from deixis.encoders.owlvit.vision_tower import VisionTower, fit_to_grid
from deixis.media.photos import read_photo
from deixis.runtime import Runtime
from deixis.training.regions import INPUTS, annotated_boxes, sample_of, train_region_head


def test_annotated_photos_give_all_their_objects_and_others_their_phrases():
    def row(name, *boxes):
        return Example(id="", image=Path(name), text="it", boxes=boxes, dataset="", image_id=name, size=(100, 50))

    known = {"known": AnnotatedPhoto((200, 100), np.array([[0, 0, 100, 100]]), ("cup",))}
    rows = [row("known", (0, 0, 5, 5)), row("other", (0, 0, 25, 25), (50, 25, 100, 50)), row("empty")]
    assert {path.name: boxes.tolist() for path, boxes in annotated_boxes(rows, known).items()} == {
        "known": [[0, 0, 0.5, 1]],
        "other": [[0, 0, 0.25, 0.5], [0, 0, 1, 1], [0.5, 0.5, 1, 1]],
    }


def test_the_exported_head_has_learned_a_photos_boxes(model, photos, tmp_path):
    seen = VisionTower(model.backbone, Runtime(1)).predict(fit_to_grid(read_photo(photos / "coffee.jpg").image, 54))
    sizes = np.tile(seen.boxes[:, 2:] - seen.boxes[:, :2], 2)
    targets = (seen.boxes + 0.08 * sizes * [1, 1, -1, -1])[::9].astype(np.float32)  # tighter than the backbone's
    sample = sample_of(seen, targets)
    texture = sample.tokens.float()[:, : sample.target_texture.shape[1]]  # six boxes are too few for principal axes
    texture = texture.repeat(8, 1) + texture.new_empty(8 * len(texture), texture.shape[1]).normal_()
    train_region_head([sample._replace(target_texture=texture)], tmp_path / "head.onnx", epochs=60)

    inputs = {name: getattr(sample, name).float().numpy() for name in INPUTS}
    session = onnxruntime.InferenceSession(tmp_path / "head.onnx")
    proposals, _, principal = session.run(None, inputs | {"texture": inputs["tokens"]})
    before, after = (iou(targets, boxes.reshape(-1, 4)).max(axis=1).mean() for boxes in (seen.boxes, proposals))
    assert before < 0.8 and after > 0.9
    assert principal.shape[1] == TEXTURE.width and np.isfinite(principal).all()

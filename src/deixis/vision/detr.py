"""A second detector: DETR (Carion et al. 2020). It was trained on COCO, so it has seen RefCOCO's photos and boxes."""

from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from PIL import Image

from deixis.boxes import centred_to_corners
from deixis.errors import DeixisError
from deixis.extras import require
from deixis.media.photos import read_photo
from deixis.storage import cache_folder, fingerprint, replacing
from deixis.vision.box_sources import BoxSource

REPOSITORY, REVISION = "facebook/detr-resnet-50", "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b"
FORMAT = 1
LONGEST_SIDE = 1333
MEAN, SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
# The publisher's file names its ResNet as timm does. These are the names in transformers' own, which needs no timm.
RESNET_NAMES = {
    "model.conv1.": "model.embedder.embedder.convolution.",
    "model.bn1.": "model.embedder.embedder.normalization.",
    ".downsample.0.": ".shortcut.convolution.",
    ".downsample.1.": ".shortcut.normalization.",
    **{f"model.layer{n}.": f"model.encoder.stages.{n - 1}.layers." for n in (1, 2, 3, 4)},
    **{f".conv{n}.": f".layer.{n - 1}.convolution." for n in (1, 2, 3)},
    **{f".bn{n}.": f".layer.{n - 1}.normalization." for n in (1, 2, 3)},
}


class Detr(BoxSource):
    """All 100 predictions of a photo are cached, so another `min_score` does not run the network again.

    Args:
        min_score: For the likeliest class of a box. The default keeps about 20 boxes in a COCO photo.
        side: The photo's shorter side as DETR sees it. It was trained on 480 to 800.
    """

    name = "detr"

    def __init__(self, min_score: float = 0.3, side: int = 480, threads: int | None = None) -> None:
        self._min_score, self._side, self._threads = min_score, side, threads

    def boxes(self, photo: Path) -> np.ndarray:
        xyxy, scores = self.predictions(photo)
        return xyxy[(scores >= self._min_score) & (xyxy[:, 2:] > xyxy[:, :2]).all(axis=1)]

    def predictions(self, photo: Path) -> tuple[np.ndarray, np.ndarray]:
        """Corners (100, 4) in pixels of the upright photo, and their scores, best first."""
        file = cache_folder() / f"detr-{fingerprint(FORMAT, REVISION, self._side)}" / f"{fingerprint(photo)}.boxes"
        with suppress(OSError, safetensors.SafetensorError, KeyError):  # not stored yet, or damaged
            stored = safetensors.numpy.load_file(file)
            return stored["xyxy"], stored["scores"]
        read = read_photo(photo, min_pixels=self._side * LONGEST_SIDE)
        shares, scores = self._detect(read.image)
        order = np.argsort(-scores, kind="stable")
        xyxy, scores = shares[order].clip(0, 1) * ([read.width, read.height] * 2), scores[order]
        with replacing(file) as scratch:
            scratch.write_bytes(safetensors.numpy.save({"xyxy": xyxy, "scores": scores}))
        return xyxy, scores

    def _detect(self, image: Image.Image) -> tuple[np.ndarray, np.ndarray]:
        network = self._network
        import torch

        scale = min(self._side / min(image.size), LONGEST_SIDE / max(image.size))
        width, height = (max(round(side * scale), 1) for side in image.size)
        pixels = (np.asarray(image.resize((width, height), Image.Resampling.BILINEAR)) / 255 - MEAN) / SPREAD
        with torch.inference_mode():
            output = network(torch.from_numpy(pixels).float()[None].permute(0, 3, 1, 2))
        scores = output.logits[0].softmax(dim=-1)[:, :-1].amax(dim=-1)  # the last class is "no object"
        return centred_to_corners(output.pred_boxes[0].numpy()), scores.numpy()

    @cached_property
    def _network(self) -> Any:
        require("study", "--boxes detr")
        import safetensors.torch
        import torch
        from transformers import DetrConfig, DetrForObjectDetection, ResNetConfig

        from deixis.hub import fetch

        if self._threads:
            torch.set_num_threads(self._threads)
        stored = safetensors.torch.load_file(fetch(REPOSITORY, REVISION, "model.safetensors"))
        tensors = {_renamed(name): each for name, each in stored.items() if not name.endswith("num_batches_tracked")}
        resnet = ResNetConfig.from_dict({"out_features": ["stage4"]})
        config = DetrConfig.from_dict({"backbone_config": resnet, "num_labels": 91})
        loaded: Any = DetrForObjectDetection.from_pretrained(
            None, config=config, state_dict=tensors, output_loading_info=True
        )
        network, report = loaded
        if missing := report["missing_keys"]:  # they would silently stay random
            raise DeixisError(f"{REPOSITORY}: this transformers finds no {min(missing)} in it; install version 5.")
        return network.eval()


def _renamed(name: str) -> str:
    for old, new in RESNET_NAMES.items():
        name = name.replace(old, new)
    return name

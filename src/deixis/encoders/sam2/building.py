"""Turns the publisher's weights into the files that deixis runs."""

from pathlib import Path

import onnx
from safetensors import safe_open
from threadpoolctl import threadpool_limits

from deixis.encoders.sam2.image_graph import image_encoder
from deixis.encoders.sam2.mask_graph import mask_decoder
from deixis.encoders.sam2.spec import REPOSITORY, REVISION
from deixis.hub import fetch
from deixis.runtime import Precision

WHAT = "SAM 2 (156 MB)"
WITHOUT_A_NETWORK = "do without masks, or bring a folder made by `deixis prepare --masks` as the model"


@threadpool_limits.wrap(limits=1, user_api="blas")  # as for the backbone
def build(folder: Path, precision: Precision) -> None:
    with safe_open(fetch(REPOSITORY, REVISION, "model.safetensors", WHAT, WITHOUT_A_NETWORK), "numpy") as source:
        onnx.save(image_encoder(source.get_tensor, precision), folder / "image.onnx")
        onnx.save(mask_decoder(source.get_tensor), folder / "mask.onnx")

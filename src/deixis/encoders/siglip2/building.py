"""Turns the publisher's weights into the files that deixis runs."""

import shutil
from pathlib import Path

import numpy as np
from safetensors import safe_open
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from deixis.encoders.onnx_graph import save
from deixis.encoders.siglip2.graphs import pooling_head, text_tower, vision_tower
from deixis.encoders.siglip2.spec import POOLING, REPOSITORY, REVISION, TOKEN_ROW, VISION
from deixis.hub import fetch
from deixis.runtime import Precision

WHAT = "SigLIP 2 (1.5 GB)"
WITHOUT_A_NETWORK = 'choose the quality "fast", or bring a folder made by `deixis prepare` as the model'
TOKEN_TABLE = "text_model.embeddings.token_embedding.weight"
ROWS_AT_ONCE = 8000


@threadpool_limits.wrap(limits=1, user_api="blas")  # as for the backbone
def build(folder: Path, precision: Precision) -> None:
    weights, tokenizer = (
        fetch(REPOSITORY, REVISION, name, WHAT, WITHOUT_A_NETWORK) for name in ("model.safetensors", "tokenizer.model")
    )

    def tensors(name: str) -> np.ndarray:
        with safe_open(weights, "numpy") as source:  # closing it gives back the pages that were read
            return source.get_tensor(name)

    shutil.copyfile(tokenizer, folder / "tokenizer.model")
    with tqdm(desc="Preparing SigLIP 2 (once)", total=3) as bar:
        _write_token_table(weights, folder / "tokens.bin")
        bar.update()
        save(text_tower(tensors, precision), folder / "text.onnx")
        bar.update()
        save(vision_tower(tensors, precision), folder / VISION)
        save(pooling_head(tensors, precision), folder / POOLING)
        bar.update()


def _write_token_table(weights: str, out: Path) -> None:
    """Each row in bytes, with its own step. In float32 the table is half of the checkpoint."""
    with safe_open(weights, "numpy") as source:
        count = source.get_slice(TOKEN_TABLE).get_shape()[0]
    with out.open("wb") as file:
        for start in range(0, count, ROWS_AT_ONCE):
            with safe_open(weights, "numpy") as source:
                vectors = source.get_slice(TOKEN_TABLE)[start : min(start + ROWS_AT_ONCE, count)]
            rows = np.empty(len(vectors), TOKEN_ROW)
            rows["step"] = np.abs(vectors).max(axis=1, keepdims=True).clip(1e-12) / 127
            rows["levels"] = np.rint(vectors / rows["step"])
            rows.tofile(file)

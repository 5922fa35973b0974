"""Fetches the publisher's weights and turns them into the files that deixis runs."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache
from safetensors import safe_open
from threadpoolctl import threadpool_limits
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers
from tqdm import tqdm

from deixis.backbone.spec import REPOSITORY, REVISION
from deixis.backbone.text import TextTower
from deixis.backbone.towers import text_tower, vision_tower
from deixis.errors import DeixisError
from deixis.runtime import Precision, Runtime

WORD_PATTERN = r"'(?:[stmd]|re|ve|ll)|\p{L}+|\p{N}|[^\s\p{L}\p{N}]+"


# BLAS rounds differently on more threads, which would tip int8 weights and so change answers between machines.
@threadpool_limits.wrap(limits=1, user_api="blas")
def build(folder: Path, precision: Precision, labels: Sequence[str]) -> None:
    vocabulary, merges, weights = (fetch(name) for name in ("vocab.json", "merges.txt", "model.safetensors"))
    with safe_open(weights, "numpy") as source, tqdm(desc="Preparing the backbone (once)", total=3) as bar:
        tensors = source.get_tensor
        _tokenizer(vocabulary, merges).save(str(folder / "tokenizer.json"))
        table = tensors("owlvit.text_model.embeddings.token_embedding.weight")
        np.save(folder / "tokens.npy", table.astype(np.float16))
        onnx.save(text_tower(tensors, precision), folder / "text.onnx")
        bar.update()
        embeddings = np.concatenate(TextTower(folder, Runtime()).embed([[label] for label in labels]))
        np.save(folder / "labels.npy", embeddings)
        bar.update()
        onnx.save(vision_tower(tensors, precision, embeddings), folder / "vision.onnx")
        bar.update()


def fetch(name: str, repository: str = REPOSITORY, revision: str = REVISION) -> str:
    """The path of one of a publisher's files, downloaded unless the Hugging Face cache has it."""
    if isinstance(path := try_to_load_from_cache(repository, name, revision=revision), str):
        return path
    try:
        # The download retries for a long time without a network; this asks once.
        get_hf_file_metadata(hf_hub_url(repository, name, revision=revision), timeout=10)
        return hf_hub_download(repository, name, revision=revision)
    except Exception as error:  # the hub, its HTTP client and the disk each raise their own kinds
        is_backbone = repository == REPOSITORY
        what = "this backbone (613 MB)" if is_backbone else "this model"
        bundle = ", or bring a folder made by `deixis prepare` as the model" if is_backbone else ""
        raise DeixisError(
            f"{repository}: the first use downloads {what} from huggingface.co, which failed "
            f"({type(error).__name__}); connect once{bundle}."
        ) from error


def _tokenizer(vocabulary: str, merges: str) -> Tokenizer:
    """CLIP's byte-pair tokenizer. It has no special tokens, so no text can spell the end mark."""
    tokenizer = Tokenizer(models.BPE.from_file(vocabulary, merges, end_of_word_suffix="</w>"))
    tokenizer.normalizer = normalizers.Sequence([normalizers.NFC(), normalizers.Lowercase()])
    words = pre_tokenizers.Split(Regex(WORD_PATTERN), "removed", invert=True)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([words, pre_tokenizers.ByteLevel(add_prefix_space=False)])
    return tokenizer

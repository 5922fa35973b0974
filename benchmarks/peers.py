"""The same encoders in transformers, each as a function of a photo and a phrase."""

import numpy as np
import torch
import transformers
from PIL import Image
from sentencepiece import SentencePieceProcessor

from deixis.encoders.owlvit.graphs import PIXEL_DEVIATION, PIXEL_MEAN
from deixis.encoders.owlvit.spec import REPOSITORY, REVISION
from deixis.encoders.siglip2 import spec as siglip2
from deixis.hub import fetch


class Transformers:
    def __init__(self, threads):
        torch.set_num_threads(threads)
        transformers.logging.set_verbosity_error()
        self.pipeline = transformers.pipeline("zero-shot-object-detection", REPOSITORY, revision=REVISION, device="cpu")
        self.model = self.pipeline.model

    def find(self, photo, text):
        return self.pipeline(str(photo), candidate_labels=[text])

    @torch.no_grad()
    def features(self, photo):
        return self.model.image_embedder(torch.from_numpy(pixels(photo, (768, 768))))[0].flatten(1, 2)

    @torch.no_grad()
    def find_again(self, features, text):
        tokens = self.pipeline.tokenizer([text], return_tensors="pt", truncation=True)
        query = self.model.owlvit.text_projection(self.model.owlvit.text_model(**tokens).pooler_output)
        return self.model.class_predictor(features, query[None])[0].argmax()


def pixels(photo, size):
    image = np.asarray(Image.open(photo).convert("RGB").resize(size, Image.Resampling.BICUBIC), np.float32)
    return np.ascontiguousarray(((image - PIXEL_MEAN) / PIXEL_DEVIATION).transpose(2, 0, 1)[None])


class WithSiglip2:
    """What a user would assemble to check a description: SigLIP 2 scores crops of the pipeline's best boxes."""

    CROPS = 3

    def __init__(self, usual):
        self.usual = usual
        self.model = transformers.SiglipModel.from_pretrained(siglip2.REPOSITORY, revision=siglip2.REVISION).eval()
        tokenizer = fetch(siglip2.REPOSITORY, siglip2.REVISION, "tokenizer.model")
        self.tokenizer = SentencePieceProcessor(tokenizer)

    def find(self, photo, text):
        return self._choose(self._crops(photo, text), text)

    def features(self, photo, text):
        return self.usual.features(photo), self._crops(photo, text)

    def find_again(self, features, text):
        """Both text towers alone. Keeping the crops flatters this peer, since another phrase has other boxes."""
        return self.usual.find_again(features[0], text), self._choose(features[1], text)

    @torch.no_grad()
    def _crops(self, photo, text):
        image = Image.open(photo).convert("RGB")
        found = self.usual.pipeline(image, candidate_labels=[text], threshold=0, top_k=self.CROPS)
        crops = np.array([image.crop(tuple(each["box"].values())).resize((224, 224)) for each in found])
        return self.model.vision_model(torch.from_numpy(crops).permute(0, 3, 1, 2) / 127.5 - 1).pooler_output

    @torch.no_grad()
    def _choose(self, crops, text):
        tokens = [*self.tokenizer.encode(text.lower())[: siglip2.TEXT_TOKENS - 1], 1]
        padded = torch.tensor([tokens + [0] * (siglip2.TEXT_TOKENS - len(tokens))])
        return torch.cosine_similarity(crops, self.model.text_model(padded).pooler_output).argmax()

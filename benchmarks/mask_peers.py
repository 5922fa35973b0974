"""SAM 2 at 1,024 pixels and OWL-ViT, as transformers runs them. Masks are COCO RLE."""

import time

import numpy as np
import torch
import transformers
from PIL import Image
from pycocotools import mask as coco_mask

from deixis.boxes import centred_to_corners, nms
from deixis.encoders.owlvit import graphs as owlvit_graphs
from deixis.encoders.owlvit import spec as owlvit
from deixis.encoders.sam2 import spec as sam2

SIDE = 1024


def _pixels(image, side, resampling, mean, deviation):
    pixels = np.asarray(image.resize((side, side), resampling), np.float32)
    return torch.from_numpy(((pixels - mean) / deviation).astype(np.float32)).permute(2, 0, 1)[None]


class Peers:
    def __init__(self, names, threads):
        torch.set_num_threads(threads)
        transformers.logging.set_verbosity_error()
        self.sam = transformers.Sam2Model.from_pretrained(sam2.REPOSITORY, revision=sam2.REVISION).eval()
        source = {"pretrained_model_name_or_path": owlvit.REPOSITORY, "revision": owlvit.REVISION}
        self.owlvit = transformers.OwlViTForObjectDetection.from_pretrained(**source).eval()
        prompts = [f"a photo of a {name}" for name in names]
        tokens = transformers.AutoTokenizer.from_pretrained(**source)(prompts, padding=True, return_tensors="pt")
        with torch.no_grad():
            self.queries = self.owlvit.owlvit.text_projection(self.owlvit.owlvit.text_model(**tokens).pooler_output)

    @torch.no_grad()
    def detect(self, path, most):
        """Rows of class, score and box, after suppression within each class."""
        image = Image.open(path).convert("RGB")
        pixels = _pixels(image, 768, Image.Resampling.BICUBIC, owlvit_graphs.PIXEL_MEAN, owlvit_graphs.PIXEL_DEVIATION)
        grid = self.owlvit.image_embedder(pixels)[0]
        scores = self.owlvit.class_predictor(grid.flatten(1, 2), self.queries[None])[0][0].sigmoid().numpy()
        boxes = centred_to_corners(self.owlvit.box_predictor(grid.flatten(1, 2), grid)[0].numpy())
        boxes = boxes.clip(0, 1) * np.tile(image.size, 2)
        found = []
        for class_id, column in enumerate(scores.T):
            likely = np.flatnonzero(column > 0.01)
            kept = likely[nms(boxes[likely], column[likely], 0.6)]
            found += [(class_id, float(column[row]), boxes[row].tolist()) for row in kept]
        return sorted(found, key=lambda each: -each[1])[:most]

    @torch.no_grad()
    def segment(self, path, boxes):
        """Each box's mask and its seconds. Those of the first include reading and encoding the photo."""
        start, masks, seconds = time.perf_counter(), [], []
        image = Image.open(path).convert("RGB")
        pixels = _pixels(image, SIDE, Image.Resampling.BILINEAR, sam2.PIXEL_MEAN, sam2.PIXEL_DEVIATION)
        embeddings = self.sam.get_image_embeddings(pixels)
        for box in boxes:
            prompt = torch.tensor(np.array(box) * SIDE / np.tile(image.size, 2), dtype=torch.float32)[None, None]
            logits = self.sam(image_embeddings=embeddings, input_boxes=prompt, multimask_output=False).pred_masks[0]
            mask = torch.nn.functional.interpolate(logits, image.size[::-1], mode="bilinear")[0, 0].numpy() > 0
            seconds.append(time.perf_counter() - start)
            rle = coco_mask.encode(np.asfortranarray(mask, np.uint8))
            masks.append(rle | {"counts": rle["counts"].decode()})
            start = time.perf_counter()
        return masks, seconds

"""Inputs for `interfaces.py`, none of which is ever given twice."""

import random
from itertools import count

import numpy as np
from PIL import Image

from deixis.datasets import read_examples

SIZES = {"96x72": (96, 72), "640x480": (640, 480), "12 megapixels": (4000, 3000), "50 megapixels": (8160, 6120)}


class Workload:
    def __init__(self, data, scratch, usual, seed):
        self._scratch, self._rng, self._numbers = scratch, random.Random(seed), count()
        self._examples = [each for each in read_examples(data / "flickr30k-entities", split="train") if each.image]
        self._captions = sorted({each.caption for each in self._examples})
        self._phrases = sorted({each.text.lower() for each in self._examples if each.text.replace(" ", "").isalpha()})
        paths = sorted({each.image for each in self._examples})
        self._rng.shuffle(paths)
        full_size = (image.convert("RGB") for path in paths if max((image := Image.open(path)).size) >= 500)

        self.photos = {name: self._sized(next(full_size), size) for name, size in SIZES.items()}
        self.folders = {self.fresh(): usual, self.fresh(): 10 * usual}
        for folder, photos in self.folders.items():
            folder.mkdir()
            for number in range(photos):
                next(full_size).save(folder / f"{number}.jpg", quality=90)

    def fresh(self, suffix=""):
        return self._scratch / f"{next(self._numbers)}{suffix}"

    def text(self, length):
        """The beginning of a caption, or of several joined."""
        words = []
        while len(words) < length:
            words += [*filter(str.isalpha, self._rng.choice(self._captions).split()), "near"]
        return " ".join(words[:length])

    def phrases(self, number):
        return self._rng.sample(self._phrases, number)

    def rows(self, number):
        single = self._rng.sample([each for each in self._examples if len(each.boxes) == 1], number)
        for each in single:
            scale = np.tile(np.divide(Image.open(each.image).size, each.size), 2)
            yield {"image": str(each.image.resolve()), "text": each.text, "box": list(each.boxes[0] * scale)}

    def _sized(self, image, size):
        """With a camera's grain, since decoding time follows the file's size."""
        grain = Image.effect_noise(size, 80).convert("RGB")
        Image.blend(image.resize(size), grain, 0.05).save(path := self.fresh(".jpg"), quality=90)
        return path

"""Turns labelled data into training cases, by source."""

import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
from PIL import Image

from deixis.datasets import Example
from deixis.datasets.coco import AnnotatedPhoto
from deixis.datasets.negatives import NegativeMiner, noun_categories, recoloured
from deixis.progress import track
from deixis.training.data.cases import Case, Layout, SceneSource
from deixis.training.synthetic.box_expressions import ExpressionGenerator, detected_layout
from deixis.training.synthetic.caption_expressions import absent_phrases, from_captions
from deixis.training.synthetic.collage import side_by_side
from deixis.training.synthetic.synthetic_scenes import BANK_PHOTOS, ObjectBank, spatial_rows
from deixis.vision.image_encoder import ImageEncoder

SYNTHETIC_SCENES = 2  # scenes for each missing photo
ARRANGEMENTS = 3  # for each annotated photo
PAIRINGS = 3  # for each photo
EMPTY_PICTURES = 60
BARE_NOUNS = 40  # negatives for each category
GENERATED_A_PHOTO = {"annotated": 10, "detected": 3, "synthetic": 1, "arranged": 4}


def _shares(boxes: Iterable[Sequence[float]], size: Sequence[int]) -> np.ndarray:
    return (np.array(boxes, np.float32).reshape(-1, 4) / np.tile(size, 2).astype(np.float32)).clip(0, 1)


def case_of(example: Example, scene: SceneSource, layout: Layout | None = None) -> Case:
    assert example.size, "checked rows know their frame"
    boxes = _shares(example.boxes, example.size)
    peers = layout.boxes_of(example.category) if layout and example.caption is None else None
    return Case(scene, example.text, boxes, example.merged, example.category, peers, example.image is None)


class DataMixture:
    """`annotations` hold every object of some photos. Rows without photos, and much generation, need them."""

    def __init__(
        self,
        examples: Sequence[Example],
        scenes: Mapping[Path, SceneSource],
        annotations: Mapping[str, AnnotatedPhoto],
        encoder: ImageEncoder,
        seed: int,
    ) -> None:
        self.scenes, self.annotations, self.encoder, self.rng = scenes, annotations, encoder, random.Random(seed)
        self.phrases = [example for example in examples if example.caption is not None]
        self.rows = [example for example in examples if example.caption is None and example.image]
        self.without_photos = [example for example in examples if example.image is None]
        self.layouts = {
            row.image_id: Layout(scenes[row.image], _shares(photo.boxes, photo.size), photo.categories)
            for row in self.rows
            if row.image and (photo := annotations.get(row.image_id))
        }
        self._scene_rng = np.random.default_rng(seed)

    def cases(self, mix: Mapping[str, float]) -> dict[str, list[Case]]:
        """A source that the mix never shows is not made."""
        distinct_phrases = {(phrase.image, phrase.text.lower(), phrase.boxes): phrase for phrase in self.phrases}
        captions = list(from_captions(self.phrases, self.rng)) if mix["captions"] else []
        sources = {
            "rows": self.rows,
            "phrases": distinct_phrases.values(),
            "captions": captions,
            "negatives": self._negatives(captions) if mix["negatives"] else (),
        }
        cases = {name: [self._photographed(example) for example in examples] for name, examples in sources.items()}
        bank = ObjectBank(self.layouts.values() if mix["rows without photos"] or mix["generated"] else ())
        rounds = [self._synthetic_layouts(bank) for _ in range(SYNTHETIC_SCENES)]
        spatial = spatial_rows(self.without_photos, self.annotations) if mix["rows without photos"] else []
        cases["rows without photos"] = [
            case_of(row, layout.scene, layout)
            for synthetic in rounds
            for row in spatial
            if (layout := synthetic.get(row.image_id))
        ]
        cases["generated"] = list(self._generated(bank, rounds[0])) if mix["generated"] else []
        photographed = cases["rows"] + cases["phrases"] + cases["captions"]
        cases["side by side"] = list(side_by_side(photographed, PAIRINGS, self.rng)) if mix["side by side"] else []
        texts = [case.text for source in cases.values() for case in source]
        cases["negatives"] += self._empty_pictures(min(len(cases["negatives"]) // 500, EMPTY_PICTURES), texts)
        return cases

    def _synthetic_layouts(self, bank: ObjectBank) -> dict[str, Layout]:
        synthetic = {}
        missing = sorted({row.image_id for row in self.without_photos} & self.annotations.keys())
        for image_id in track(missing, "Making scenes for rows without photos"):
            photo = self.annotations[image_id]
            if layout := bank.layout(_shares(photo.boxes, photo.size), photo.categories, self._scene_rng):
                synthetic[image_id] = layout
        return synthetic

    def _photographed(self, example: Example) -> Case:
        assert example.image is not None
        return case_of(example, self.scenes[example.image], self.layouts.get(example.image_id))

    def _generated(self, bank: ObjectBank, synthetic: Mapping[str, Layout]) -> Iterator[Case]:
        arrangements = track(range(ARRANGEMENTS * min(len(self.layouts), BANK_PHOTOS)), "Arranging made-up scenes")
        captioned: Iterable[Path] = dict.fromkeys(phrase.image for phrase in self.phrases if phrase.image)
        layouts = {
            "annotated": list(self.layouts.values()),
            "detected": [detected_layout(self.scenes[path]) for path in captioned],
            "synthetic": list(synthetic.values()),
            "arranged": [layout for _ in arrangements if (layout := bank.arrangement(self._scene_rng))],
        }
        for kind, count in GENERATED_A_PHOTO.items():
            for layout in track(layouts[kind], f"Generating expressions from {kind} boxes"):
                yield from ExpressionGenerator(layout, self.rng, synthetic=kind in ("synthetic", "arranged")).cases(
                    count
                )

    def _negatives(self, captions: Sequence[Example]) -> Iterator[Example]:
        if self.layouts:
            rows = self.rows + self.without_photos
            nouns = noun_categories(rows, self.annotations)
            bare = [
                replace(row, text=self.rng.choice(["", "the ", "a "]) + name, category=name)
                for name in sorted(set(nouns.values()))
                for row in self.rows[:BARE_NOUNS]
            ]
            miner = NegativeMiner(self.rows, self.annotations, nouns)
            for negative in miner.negatives(rows + bare, self.rng):
                if negative.kind == "anchor" or self.rng.random() < 0.6:
                    yield negative.example()
        for examples in (self.rows, self.rows, self.rows, [*self.phrases, *captions]):
            for negative in recoloured(examples, self.rng):
                if negative.source.caption is None or self.rng.random() < 0.4:
                    yield negative.example()
        yield from absent_phrases(self.phrases, self.rng, per_photo=2)

    def _empty_pictures(self, count: int, texts: Sequence[str]) -> Iterator[Case]:
        """Flat colours and noise, in which nothing can be meant."""
        rng = np.random.default_rng(self.rng.getrandbits(32))
        for index in range(count):
            channels, grain = rng.choice([1, 3]), rng.choice([1, 1, 2, 4])
            shape = (*rng.integers(200, 700, 2) // grain, channels)
            pixels = rng.normal(rng.uniform(-60, 315, channels), rng.uniform(5, 120) * (index % 2), shape)
            picture = Image.fromarray(pixels.clip(0, 255).astype(np.uint8).squeeze())
            scene = cache(partial(self.encoder.see, picture))
            yield from (Case(scene, text) for text in self.rng.choices(texts, k=30))

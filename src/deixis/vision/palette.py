"""A thermal image, a depth map or a negative is one grey level a pixel, shown in other colours.

The encoders recognise far more in the grey picture, so a model that was fine-tuned on such pictures turns them back.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from PIL import Image, ImageChops, ImageFilter

from deixis.encoders.colours import COLOURS, histograms
from deixis.encoders.regions import PreparedPhoto, Regions
from deixis.vision.scene import Scene

LEVELS = 256
SAMPLES = 48  # a side
FITTING = 0.9  # the share of pixels that must be near the palette; the rest may be a legend


def sampled(image: Image.Image) -> Image.Image:
    """Without blending, since the mean of two of a palette's colours need not be a third."""
    return image.resize((SAMPLES, SAMPLES), Image.Resampling.NEAREST)


@dataclass(frozen=True)
class Palette:
    colours: tuple[str, ...]
    """As "#rrggbb", from the one that stands for black to the one for white. Those between them are interpolated."""
    tolerance: float = 0.0
    """The largest `misfit` of a picture in these colours."""

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        palette = cls(tuple(stored["colours"]), float(stored["tolerance"]))
        if len(set(map(tuple, palette._rgb))) < 2 or not 0 <= palette.tolerance < LEVELS:
            raise ValueError("a palette needs two colours, and a tolerance in levels")
        return palette

    def reversed(self) -> Self:
        return replace(self, colours=self.colours[::-1])

    def misfit(self, image: Image.Image) -> float:
        """The distance in RGB from the palette that most of the pixels stay within, besides what an edge explains.

        JPEG and scaling blend the colours on the two sides of an edge.
        """
        sample, blur = sampled(image), ImageFilter.BoxBlur(3)
        contrast = sampled(ImageChops.difference(image, image.filter(blur)).filter(blur))
        errors = np.asarray(self._nearest(sample).convert("RGB"), int) - np.asarray(sample)
        distances, allowances = (np.linalg.norm(np.asarray(each), axis=-1) for each in (errors, contrast))
        return float(np.quantile((distances - allowances).clip(0), FITTING))

    def fits(self, image: Image.Image) -> bool:
        return self.misfit(image) <= self.tolerance

    def in_grey(self, photo: PreparedPhoto) -> PreparedPhoto:
        grey = Image.fromarray(np.asarray(self._nearest(photo.decoded))).convert("RGB")
        return replace(photo, decoded=grey, image=grey.resize(photo.image.size, Image.Resampling.BICUBIC))

    def _nearest(self, image: Image.Image) -> Image.Image:
        """Each pixel's value is its level."""
        table = Image.new("P", (1, 1))
        table.putpalette(self._levels)
        return image.quantize(palette=table, dither=Image.Dither.NONE)

    @cached_property
    def _rgb(self) -> np.ndarray:
        return np.array([[*bytes.fromhex(colour[1:])] for colour in self.colours]).reshape(len(self.colours), 3)

    @cached_property
    def _levels(self) -> bytes:
        """The colour of each grey level, evenly spaced along the curve."""
        along = np.append(0, np.linalg.norm(np.diff(self._rgb, axis=0), axis=1).cumsum())
        channels = [np.interp(np.linspace(0, along[-1], LEVELS), along, channel) for channel in self._rgb.T]
        return np.column_stack(channels).round().astype(np.uint8).tobytes()


def with_colours_of(photo: PreparedPhoto, scene: Scene) -> Scene:
    """Colour words mean the colours that are shown. Masks and indexes also tell a scene's photo by them."""

    def recoloured(regions: Regions) -> Regions:
        colours = {COLOURS: histograms(photo.image, (regions.xyxy / scene.frame).clip(0, 1).astype(np.float32))}
        return replace(regions, features={**regions.features, **colours})

    return replace(scene, regions=recoloured(scene.regions), context=scene.context and recoloured(scene.context))

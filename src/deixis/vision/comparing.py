"""Whether a picture is still the one that a scene without a preview was made from."""

import numpy as np
from PIL import Image

from deixis.encoders.colours import COLOURS, histograms
from deixis.vision.scene import Scene

MAX_COLOUR_CHANGE = 0.02  # the share of samples whose shade may differ, from rounding or another decoder


def colour_changes(scene: Scene, picture: Image.Image) -> np.ndarray:
    """That share for each region, from the picture at the backbone's size. A tile's regions are left out."""
    is_whole = scene.zooms == 1
    colours = histograms(picture, scene.boxes[is_whole]).astype(int)
    return np.abs(colours - scene.regions[COLOURS][is_whole]).sum(axis=1) / 2 / colours.sum(axis=1)

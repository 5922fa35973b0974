"""Which SAM 2 this is, and its dimensions."""

import numpy as np

from deixis.storage import fingerprint

REPOSITORY = "facebook/sam2.1-hiera-tiny"
REVISION = "de431c4043854a71d8101e17995dfe596bf101a5"
RECIPE = 1  # raise this with any change to the graphs, so that prepared caches are rebuilt
FINGERPRINT = fingerprint(REVISION, RECIPE)

PIXEL_MEAN = 255 * np.array([0.485, 0.456, 0.406], np.float32)
PIXEL_DEVIATION = 255 * np.array([0.229, 0.224, 0.225], np.float32)

CELL = 16  # pixels a side, of what one embedding describes
STRIDE = 4  # pixels a side, of what one logit of a mask describes
WIDTH = 256
FULL_GRID = 64  # cells a side, of the pictures that it was trained on

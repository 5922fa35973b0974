"""Which SigLIP 2 this is: its dimensions and its feature groups."""

import numpy as np

from deixis.encoders.regions import FeatureGroup
from deixis.storage import SHIPPED, fingerprint

REPOSITORY = "google/siglip2-base-patch16-224"
REVISION = "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"
RECIPE = 1  # raise this with any change to the vision graph, so that prepared caches and scenes are made again
LAYOUT = 3  # and this for other changes to the prepared folder, on which no scene depends
FINGERPRINT = fingerprint(REVISION, RECIPE)

VISION, POOLING = "vision.onnx", "pooling.onnx"  # in the prepared folder

PATCH = 16  # pixels a side
GRID = 14  # patches a side
WIDTH = 768
TEXT_TOKENS = 64  # the tower needs them all: it works in its padding
SHORT_TOKENS = 8  # up to this length, the end mark included, most of the padding is predicted instead of run
PADDING_MODEL = SHIPPED / "padding.safetensors"  # made by scripts/padding_model.py
COMMON_CAPTIONS = SHIPPED / "captions.safetensors"  # made by training/verification/captions.py
TOKEN_ROW = np.dtype([("step", "<f4", (1,)), ("levels", "i1", (WIDTH,))])

REGION_VECTOR = FeatureGroup("siglip2", WIDTH, "siglip2-b16-224/attention-pool-in-box/1", step=1 / 128)
PHOTO_VECTOR = FeatureGroup("siglip2_photo", WIDTH, "siglip2-b16-224/attention-pool/1", of_photo=True)
SECOND_GROUPS = (REGION_VECTOR, PHOTO_VECTOR)

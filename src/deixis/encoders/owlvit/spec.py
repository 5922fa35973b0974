"""Which OWL-ViT this is: its dimensions, its feature groups, and the scale of its logits."""

from deixis.encoders.regions import FeatureGroup
from deixis.storage import SHIPPED, fingerprint

REPOSITORY = "google/owlvit-base-patch32"
REVISION = "cbc355fb364588351c5d51c7f74465e8e7ec6f72"
RECIPE = 1  # raise this with any change to the graphs, so that prepared caches are rebuilt
LABELS = tuple((SHIPPED / "labels.txt").read_text(encoding="utf-8").splitlines())
FINGERPRINT = fingerprint(REVISION, RECIPE, LABELS)

PATCH = 32  # pixels a side
FULL_GRID = 24  # patches a side, as the backbone was trained
TOKEN_WIDTH = 768
EMBEDDING_WIDTH = 512
TEXT_TOKENS = 16  # the start and end marks included

# Comparable with phrases. A region's label is an index into LABELS, so a change of those is a new space too.
EMBEDDING = FeatureGroup("embedding", EMBEDDING_WIDTH, "owlvit-b32/class-head/1", step=1 / 256)
# The shift and scale that turn a region's cosine with a phrase into a logit.
LOGIT_SCALING = FeatureGroup("calibration", 2, "owlvit-b32/logit-scaling/1", "float32")
# Mid-layer tokens under the box, on the principal axes that the region head holds.
TEXTURE = FeatureGroup("texture", 128, "owlvit-b32/layer-6-mean/1", step=1 / 16)

# Logits of a phrase against a region.
PRESENT_LOGIT, ABSENT_LOGIT = -1.0, -3.5  # usual for the best region, with and without the thing in the photo
TYPICAL_LOGIT = -3  # of a region and its own label
UNRELATED_LOGIT = -5  # of a region and an arbitrary phrase
RECOGNISED_LOGIT = -3.1  # a region whose label reaches this is always kept, so a crowd meets no cap
CROWD_MARGIN, CROWD_FLOOR = 1.5, -2.8  # how far a crowd's members lie below the best one, and at the lowest

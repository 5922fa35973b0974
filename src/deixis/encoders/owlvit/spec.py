"""Which backbone this is, and its dimensions."""

REPOSITORY = "google/owlvit-base-patch32"
REVISION = "cbc355fb364588351c5d51c7f74465e8e7ec6f72"
# Raise this with any change to the graphs, so that prepared caches and stored scenes are rebuilt.
RECIPE = 1

PATCH = 32  # pixels a side
FULL_GRID = 24  # patches a side, as the backbone was trained
TOKEN_WIDTH = 768
EMBEDDING_WIDTH = 512
TEXT_TOKENS = 16  # the start and end marks included
WEIGHT_LEVELS = 64  # of int8 weights: more would saturate on CPUs without VNNI; see graph.py

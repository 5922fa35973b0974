"""A few kilobytes that stand for a scene while a search looks through all of them."""

import numpy as np

from deixis.vision.scene import Scene, in_steps


def sketch(scene: Scene) -> bytes:
    return in_steps(scene.regions.embedding[:16], "embedding").tobytes()

"""`python -m deixis.training.sketching`."""

import numpy as np
import onnx

from deixis.encoders.owlvit.spec import EMBEDDING, LOGIT_SCALING
from deixis.index.coarse_descriptor import WIDTH, ZERO
from deixis.index.coarse_query import Cues
from deixis.index.shortlist import SCAN
from deixis.training.sketching import fit_mixes, fit_projection, scan_graph


def test_the_projection_keeps_the_logits(model, coffee, astronaut):
    texts = np.load(model.backbone / "labels.npy").astype(np.float32)
    projection = fit_projection([coffee, astronaut], texts)
    regions = (coffee.regions[EMBEDDING] * coffee.regions[LOGIT_SCALING][:, 1:]).astype(np.float32)[::4]
    centred = texts - projection.usual_text
    exact, coarse = regions @ centred.T, (regions @ projection.regions) @ (centred @ projection.texts).T
    assert np.abs(coarse - exact).mean() < 0.1 * exact.std()


def test_a_cue_that_finds_the_photo_outweighs_noise():
    rng = np.random.default_rng(0)
    descriptors = rng.integers(ZERO - 20, ZERO + 20, (40, 2, WIDTH), np.uint8)

    def cues(photo):
        return {"signal": (descriptors[photo, 0] - np.float32(ZERO)) / 100, "noise": rng.normal(0, 0.1, WIDTH)}

    photos = [*range(40)] * 4
    mixes = fit_mixes(descriptors, [Cues(cues(photo), [cues(photo)]) for photo in photos], photos)
    assert mixes.keys() == {"subject", "rest", "anchor"}
    assert all(mix["signal"] > 2 * abs(mix["noise"]) for mix in mixes.values())


def test_the_shipped_scan_is_the_one_that_is_built():
    assert scan_graph().graph == onnx.load(SCAN).graph

"""A noun's objects do not depend on the nouns that are recognised with it."""

import pytest

NOUNS = ["woman", "person", "man", "astronaut", "flag", "helmet", "zebra", "fork", "patch", "logo", "badge", "suit"]


@pytest.mark.parametrize("verifies", [False, True])
@pytest.mark.parametrize("batch_regions", [30, 1024])
def test_a_batch_gives_the_objects_of_one_by_one(model, astronaut, verifies, batch_regions, monkeypatch):
    monkeypatch.setattr("deixis.recognition.features.BATCH_REGIONS", batch_regions)
    verifier = model.verifier if verifies else None
    together = model.recogniser.recognise(astronaut, NOUNS, verifier)
    assert len({len(model.recogniser.features(astronaut, noun, verifier)[0]) for noun in NOUNS}) > 2  # some are padded
    for noun in NOUNS:
        alone = model.recogniser.recognise(astronaut, [noun], verifier)[noun]
        assert together[noun].regions.tolist() == alone.regions.tolist()
        assert together[noun].probabilities == pytest.approx(alone.probabilities, abs=1e-5)
        assert together[noun].region_logits == pytest.approx(alone.region_logits, abs=1e-4)

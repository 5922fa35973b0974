"""`python -m deixis.training.search`."""

import numpy as np

from deixis.encoders.owlvit.spec import LABELS
from deixis.index.query import QueryKind
from deixis.index.ranking import floor_cues, weighted
from deixis.index.vocabulary import SCENES, THINGS, WORDS, shipped_vocabulary
from deixis.language.parts import with_article
from deixis.training.search.cases import COLLECTIONS, Case
from deixis.training.search.fitting import fit_weights


def test_the_fit_finds_the_telling_cue_and_a_floor_between_absent_and_present():
    random = np.random.default_rng(0)

    def case(is_absent):
        is_right = (np.arange(8) == 0) & (not is_absent)
        cues = {"signal": 5 * is_right + random.normal(size=8), "noise": random.normal(size=8)}
        shortlists = [(size, np.arange(8) < 2 * place) for place, size in enumerate(COLLECTIONS, 1)]
        return Case(QueryKind.NAME, cues, is_right, ~is_right, is_absent, shortlists)

    weights = fit_weights({}, [case(is_absent) for is_absent in [False, True] * 30])
    assert weights.score["signal"] > 5 * abs(weights.score["noise"])
    small, large = (weighted(weights.floor, floor_cues(size)) / weights.score["signal"] for size in (20, 10_000))
    assert 1.5 < small < large < 4.5


def test_the_shipped_vectors_are_those_of_the_word_lists(model):
    texts, embed = shipped_vocabulary().texts, model.verifier.encoder.caption
    for row, text in {
        len(LABELS): with_article(THINGS[len(LABELS)]),
        len(THINGS): SCENES[0],
        WORDS - 1: SCENES[-1],
    }.items():
        assert (texts @ embed(text)).argmax() == row

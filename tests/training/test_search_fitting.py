"""`python -m deixis.training.search`."""

import numpy as np
import pytest

from deixis.encoders.owlvit.spec import LABELS
from deixis.index.vocabulary import SCENES, THINGS, WORDS, shipped_vocabulary
from deixis.language.parts import with_article
from deixis.training.search.cases import Case
from deixis.training.search.fitting import fit_floor, fit_ranking, fit_separating


def test_the_fit_finds_the_telling_cue_and_a_floor_between_absent_and_present():
    random, members = np.random.default_rng(0), np.arange(8) < np.array([[2], [4], [8]])

    def case(is_absent):
        is_right, bias = (np.arange(8) == 0) & (not is_absent), random.normal()
        cues = {"signal": 5 * is_right + 3 * bias + random.normal(size=8), "noise": random.normal(size=8)}
        floors = {"constant": np.ones(3), "photos": np.arange(3.0), "bias": np.full(3, bias)}
        return Case(None, np.arange(8), cues, is_right, ~is_right, members, floors, is_absent)

    cases = [case(is_absent) for is_absent in [False, True] * 60]
    for score in (fit_ranking(cases), fit_separating(cases)):
        assert score["signal"] > 5 * abs(score["noise"])
        floor = {name: weight / score["signal"] for name, weight in fit_floor(cases, score, 0.05).items()}
        assert floor["bias"] == pytest.approx(3, abs=0.5) and 2.5 < floor["constant"] < 4.5

    best = cases[0].best({"noise": 1}, (1, 1, 2))
    assert best.members.sum(axis=1).tolist() == [1, 1, 2]
    assert best.rows[best.members[1]] == cases[0].cues["noise"][:4].argmax()


def test_the_shipped_vectors_are_those_of_the_word_lists(model):
    texts, embed = shipped_vocabulary().texts, model.verifier.encoder.caption
    for row, text in {
        len(LABELS): with_article(THINGS[len(LABELS)]),
        len(THINGS): SCENES[0],
        WORDS - 1: SCENES[-1],
    }.items():
        assert (texts @ embed(text)).argmax() == row

import random
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deixis.datasets import Example
from deixis.datasets.entities.absent import absent_mentions
from deixis.datasets.entities.pairs import distinct_forms, read_photos, referents, scored_pairs, word_overlap
from deixis.evaluation.paraphrase.pairs import ScoredPairs, adjusted_rand_index
from deixis.evaluation.paraphrase.scores import best_threshold, decisions, f1, summarise
from deixis.evaluation.plots import f1_plot
from deixis.paraphrase.clustering import cluster, cluster_sparsely
from deixis.paraphrase.phrases import noun_phrases, on_its_own, within
from deixis.paraphrase.word_features import all_pairs, lexical_features

quick = settings(max_examples=60, deadline=None, derandomize=True)
labellings = st.lists(st.integers(0, 4), min_size=1, max_size=12).map(np.array)


def mention(caption, text, chain, category="people"):
    return Example(
        id=f"flickr30k/1/{caption}/{text}",
        image=None,
        text=text,
        boxes=((0, 0, 1, 1),),
        dataset="flickr30k",
        image_id="1",
        chain=chain,
        category=category,
        caption=text,
    )


def test_which_pairs_are_scored_and_which_are_paraphrases():
    mentions = [
        mention(1, "A man", 1),
        mention(1, "a hat", 2, "clothing"),
        mention(2, "the man", 1),
        mention(2, "it", 2, "clothing"),
        mention(3, "a tall guy", 1),
        mention(3, "something", 2, "other"),
    ]
    pairs, named = scored_pairs(mentions), referents(mentions)
    assert pairs.tolist() == [[0, 4], [0, 5], [1, 2], [1, 4], [1, 5], [2, 4], [2, 5]]
    assert pairs[np.equal(*named[pairs.T])].tolist() == [[0, 4], [2, 4]]
    assert distinct_forms(mentions) == [1, 2, 4, 5]
    assert word_overlap("A group of people", "the young people") == pytest.approx(1 / 3)


def test_the_val_pairs_are_those_of_the_protocol(data):
    photos = read_photos(data / "flickr30k-entities", "val")
    same = np.concatenate([np.equal(*referents(each)[scored_pairs(each).T]) for each in photos])
    assert (len(same), same.sum()) == (80_404, 10_802)


@pytest.mark.parametrize(
    ("here", "stranger", "category", "is_absent"),
    [
        (["a man"], "a dog", "animals", True),
        (["a man"], "a woman", "people", True),
        (["a man", "a person"], "a woman", "people", False),
        (["a man"], "a guy", "people", False),
        (["a man"], "a shirt", "clothing", False),
        (["a man with a guitar"], "two guitars", "instruments", False),
    ],
)
def test_a_thing_is_absent_only_when_the_captions_rule_it_out(here, stranger, category, is_absent):
    mentions = [mention(1, text, chain) for chain, text in enumerate(here, 1)]
    absent = absent_mentions(mentions, [[mention(1, stranger, 1, category)]], random.Random(0))
    assert [(each.text, each.boxes) for each in absent] == [(stranger, ())] * is_absent


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("the person in red", "the person"),
        ("Where is the man's hat?", "the man's hat"),
        ("a pool of water on the left", "a pool of water"),
        ("guy blue shirt", "guy"),
    ],
)
def test_the_name_in_a_description(text, name):
    assert on_its_own(text).written() == name


def test_a_captions_phrases_and_what_is_looked_for():
    phrases = noun_phrases("A man in a red shirt holds a glass of water on the left.")
    assert [each.written() for each in phrases] == ["a man", "a red shirt", "a glass of water"]
    assert [" ".join(each.description()) for each in phrases[:2]] == ["a man in a red shirt", "a red shirt"]
    assert within("A Red Shirt", "A man in a red shirt holds a glass of water on the left.") == phrases[1]


@pytest.mark.parametrize("phrase", ["a red-haired boy", "a hatless man", "a sky blue kite"])
def test_a_phrase_that_the_parser_rewrites_is_found_in_its_caption(phrase):
    caption = f"A dog runs to {phrase}."
    assert within(phrase, caption) == noun_phrases(caption)[1]
    assert within(phrase, caption).written() == phrase.replace("-", " ")


def test_lexical_features_ignore_the_order_of_a_pair():
    phrases = [*noun_phrases("A man in a hat climbs a stepladder"), *noun_phrases("The old man on a ladder")]
    pairs = all_pairs(len(phrases))
    assert lexical_features(phrases, pairs).any(axis=0).sum() > 8
    assert (lexical_features(phrases, pairs) == lexical_features(phrases, pairs[:, ::-1])).all()


@quick
@given(labellings, st.integers(0, 99))
def test_clustering_recovers_groups_from_pairs_that_lean_the_right_way(labels, seed):
    pairs = all_pairs(len(labels))
    same = np.equal(*labels[pairs.T])
    groups = cluster(len(labels), pairs, 0.51 * same + np.random.default_rng(seed).uniform(0, 0.49, len(pairs)))
    assert (np.equal(*groups[pairs.T]) == same).all()


def sparsely(probabilities, similarities):
    """The groups, and the pairs that were scored."""
    scored = []
    groups = cluster_sparsely(similarities, lambda x: scored.extend(x.tolist()) or probabilities[tuple(x.T)])
    return groups, scored


@pytest.mark.parametrize("count", [1, 2, 128])
def test_few_items_have_every_pair_scored_once(count):
    probabilities, similarities = np.random.default_rng(0).random((2, count, count))
    (groups, scored), pairs = sparsely(probabilities, similarities), all_pairs(count)
    assert sorted(scored) == pairs.tolist()
    assert (groups == cluster(count, pairs, probabilities[tuple(pairs.T)])).all()


def test_many_items_are_grouped_from_few_pairs_even_where_their_nearest_are_all_repeats():
    things, wordings = np.divmod(np.random.default_rng(0).permutation(1000) // 40, 2)
    is_same = things[:, None] == things
    groups, scored = sparsely(0.1 + 0.8 * is_same, 1.0 * (is_same & (wordings[:, None] == wordings)))
    assert ((groups[:, None] == groups) == is_same).all()
    assert len(scored) < len(all_pairs(1000)) / 10


def test_one_vague_phrase_does_not_join_two_groups():
    man, woman, person = cluster(3, np.array([[0, 1], [0, 2], [1, 2]]), np.array([0.02, 0.8, 0.7]))
    assert man == person != woman


@quick
@given(st.lists(st.tuples(st.integers(0, 6), st.booleans()), min_size=1, max_size=30))
def test_no_threshold_beats_the_best(rows):
    scores, same = np.array([(1, True), *rows]).T
    same = same.astype(bool)
    best = max(f1(scores > threshold, same) for threshold in range(-1, 7))
    assert f1(scores > best_threshold(scores, same), same) == pytest.approx(best)


def test_the_adjusted_rand_index():
    assert adjusted_rand_index(np.array([0, 0, 1, 2]), np.array([0, 0, 1, 1])) == pytest.approx(4 / 7)
    assert adjusted_rand_index(np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1])) == pytest.approx(-0.5)
    assert adjusted_rand_index(np.array([0, 1, 2]), np.array([2, 0, 1])) == 1


@pytest.mark.parametrize(("scores", "dots"), [([80.0, None, 90.0], 2), ([None] * 3, 0)])
def test_the_plot_has_a_dot_for_each_bin_with_a_score(scores, dots):
    plot = ElementTree.fromstring(f1_plot({"gated": scores}, [5, 0, 5]))
    assert len(plot.findall(".//{*}circle")) == dots


def test_a_photo_never_chooses_its_own_threshold():
    scores, same = np.array([0.1, 0.2, 0.7, 0.8]), np.array([False, True, False, True])
    scored = ScoredPairs(np.array([*"aabb"]), same, np.zeros(4), {"word overlap": scores}, {})
    decided = decisions(scored, None)
    assert decided["word overlap"].tolist() == [False, False, True, True]
    summary = summarise(scored, decided)["word overlap"]
    assert (summary.f1.percent, summary.precision, summary.recall) == (50, 50, 50)

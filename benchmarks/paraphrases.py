"""What the photo adds to `same` and `group`, beyond `deixis evaluate --task paraphrases`; and their speed."""

import argparse
import random
from collections import defaultdict
from contextlib import suppress
from functools import partial
from itertools import combinations
from pathlib import Path
from timeit import timeit

import numpy as np
from common import print_table

import deixis
from deixis.datasets import read_examples
from deixis.datasets.entities.absent import absent_mentions
from deixis.datasets.entities.pairs import distinct_forms, numbered, read_photos, referents, scored_pairs
from deixis.evaluation.paraphrase.pairs import (
    GATED,
    PHRASE_ONLY,
    WITH_CAPTIONS,
    adjusted_rand_index,
    phrase_of,
    scenes_of,
    score_pairs,
)
from deixis.evaluation.paraphrase.scores import decisions, f1
from deixis.evaluation.scores import RESAMPLES, share
from deixis.language.words import split_words
from deixis.paraphrase.results import THRESHOLD
from deixis.paraphrase.word_features import all_pairs


def gains(scored):
    decided, photo = decisions(scored, None), numbered(scored.photo)
    draws = np.random.default_rng(0).integers(photo.max() + 1, size=(RESAMPLES, photo.max() + 1))

    def resampled_f1(found):
        right, rows = np.bincount(photo, found & scored.same), np.bincount(photo, 1 * found + scored.same)
        return 200 * right[draws].sum(axis=1) / rows[draws].sum(axis=1)

    rows = []
    for suffix in ("", WITH_CAPTIONS):
        gated, words = decided[GATED + suffix], decided[PHRASE_ONLY + suffix]
        low, high = np.percentile(resampled_f1(gated) - resampled_f1(words), [2.5, 97.5])
        gain = f"{f1(gated, scored.same) - f1(words, scored.same):.2f} ({low:.1f} to {high:.1f})"
        changed, is_right = gated != words, gated == scored.same
        rows.append(
            [GATED + suffix, gain, (words != scored.same).sum(), *(changed & [is_right, ~is_right]).sum(axis=1)]
        )
    header = ["", "F1 above phrase only", "pairs that words get wrong", "put right", "newly wrong"]
    print_table("What the photo adds", header, rows)


def twins(scored, photos):
    """The very same two texts, which are paraphrases in one photo and not in another."""
    texts = [
        tuple(sorted(mentions[at].text.lower() for at in pair))
        for mentions in photos
        for pair in scored_pairs(mentions)
    ]
    cases = defaultdict(lambda: ({}, {}))
    for text, photo, same, score in zip(texts, scored.photo, scored.same, scored.scores[GATED], strict=True):
        cases[text][int(same)][photo] = score
    ordered = {}
    for text, (apart, together) in cases.items():
        wins = [high > low for photo, high in together.items() for other, low in apart.items() if photo != other]
        if wins:
            ordered[text] = np.mean(wins)
    row = [len(ordered), share(list(ordered.values()), list(ordered))]
    print_table("Equal words, other photo (words alone: 50)", ["text pairs", "higher where they are one thing"], [row])


def both_probabilities(model, scene, mentions):
    """For all pairs: the phrase-only probability and the gated one."""
    phrases, pairs = [phrase_of(each, in_caption=False) for each in mentions], all_pairs(len(mentions))
    groundings = model.ground_phrases(scene, phrases)
    gated, _ = model.paraphrase_scorer.score(scene, phrases, groundings, pairs)
    return pairs, model.paraphrase_scorer.score_text(phrases, pairs), gated


def absence(model, photos, donors):
    rng, rejected = random.Random(0), defaultdict(list)
    for mentions, scene in scenes_of(model, photos):
        strangers = [each for _ in range(4) for each in absent_mentions(mentions, donors, rng)]
        mixed = list({each.text.lower(): each for each in [*strangers, *mentions]}.values())
        if len(mixed) > 1:
            for pair, words, gated in zip(*both_probabilities(model, scene, mixed), strict=True):
                if words > THRESHOLD:
                    rejected[sum(not mixed[at].boxes for at in pair)].append((gated <= THRESHOLD, scene.name))
    rows = [[count, len(cases), share(*zip(*cases, strict=True))] for count, cases in sorted(rejected.items())]
    print_table("Pairs that words alone call the same", ["things absent", "pairs", "called different"], rows)


def descriptions(model, rows):
    """RefCOCO's texts are longer than Entities' phrases and tell like things apart. Training has none of them."""
    by_photo, results = defaultdict(list), []
    for row in rows:
        by_photo[row.image].append(row)
    for mentions, scene in scenes_of(model, [each for each in by_photo.values() if len(each) > 1]):
        pairs, *probabilities = both_probabilities(model, scene, mentions)
        results.append([np.equal(*numbered(each.boxes for each in mentions)[pairs.T]), *probabilities])
    same, *probabilities = map(np.concatenate, zip(*results, strict=True))
    scores = [
        [name, f1(each > THRESHOLD, same), 100 * np.mean((each > THRESHOLD) == same)]
        for name, each in zip((PHRASE_ONLY, GATED), probabilities, strict=True)
    ]
    print_table(f"RefCOCO val, {len(same):,} pairs, {same.mean():.0%} the same", ["at 0.5", "F1", "accuracy"], scores)


def grouping(model, photos):
    """Through `group`. A caption's phrase stands for the mention that ends in the same word."""
    alone, linked, found = [], [], []
    for mentions, scene in scenes_of(model, photos):
        distinct = [mentions[at] for at in distinct_forms(mentions)]
        with suppress(deixis.DeixisError):
            groups = model.group(scene, [each.text for each in distinct])
            labels = {index: number for number, group in enumerate(groups) for index in group.indices}
            alone.append(adjusted_rand_index(referents(distinct), np.array([labels[at] for at in sorted(labels)])))
        captions = list(dict.fromkeys(each.caption for each in mentions))
        labels = {
            (captions[index], text.split()[-1]): number
            for number, group in enumerate(model.group(scene, captions, captions=True))
            for text, index in zip(group, group.indices, strict=True)
        }
        keys = [(each.caption, *split_words(each.text)[-1:]) for each in distinct]
        found += [key in labels for key in keys]
        linked.append(adjusted_rand_index(referents(distinct), numbered(labels.get(key, key) for key in keys)))
    rows = [["phrases", len(alone), 100.0, 100 * np.mean(alone)]]
    rows += [["whole captions", len(linked), 100 * np.mean(found), 100 * np.mean(linked)]]
    print_table("Grouping", ["given", "photos", "mentions found", "ARI"], rows)


def speed(model, photos):
    """`find` and `same` take turns to go first on each pair. Every word has been met once before."""
    texts = sorted({each.text.lower() for mentions in photos for each in mentions if each.text[-1].isalpha()})
    times, rng = defaultdict(list), random.Random(0)

    def measure(name, work):
        times[name].append(1000 * timeit(work, number=1))

    for number, (mentions, scene) in enumerate(scenes_of(model, photos[:20])):
        own = sorted({each.text.lower() for each in mentions}.intersection(texts))
        model.group(scene, own)
        for turn, pair in enumerate(rng.sample(pairs := list(combinations(own, 2)), min(len(pairs), 15))):
            works = {
                "two calls of find": lambda scene=scene, pair=pair: [model.find(scene, text) for text in pair],
                "same": partial(model.same, scene, *pair),
            }
            for name in sorted(works, reverse=turn % 2 == 1):
                measure(name, works[name])
        for count in (50, 500) if number < 3 else (50,):
            many = rng.sample(texts, min(count, len(texts)))
            measure(f"group, {len(many)} phrases", partial(model.group, scene, many))
            measure(f"find_each, {len(many)} phrases", partial(model.find_each, scene, many))
    rows = [[name, float(np.median(each)), len(each)] for name, each in times.items()]
    print_table("On a seen scene", ["", "median ms", "runs"], rows)
    print(f"\nsame takes {sum(times['same']) / sum(times['two calls of find']):.2f} times two finds")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with refcoco/ and flickr30k-entities/")
    parser.add_argument("--only", choices=["accuracy", "speed"], help="time only on an idle machine")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    model = deixis.load(options.model, threads=options.threads)
    val = read_photos(options.data / "flickr30k-entities", "val")
    photos = [mentions for mentions in val if mentions[0].image]
    if options.only != "speed":
        scored = score_pairs(model, photos, with_photos=True)
        gains(scored)
        twins(scored, photos)
        absence(model, photos, val)
        descriptions(model, read_examples(options.data / "refcoco/val.jsonl"))
        grouping(model, photos)
    if options.only != "accuracy":
        speed(model, photos)


if __name__ == "__main__":
    main()

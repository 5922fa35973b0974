"""Search. INDEX holds all of DATA's photos, as `indexing.py memory` leaves it.

search.py speed DATA INDEX LARGE    # the only timed part; makes LARGE, 6.5 GB, if it is not there
search.py recall DATA INDEX
search.py accuracy DATA
"""

import argparse
import random
import tempfile
import time
from collections import defaultdict
from dataclasses import replace
from itertools import tee
from pathlib import Path

import numpy as np
from common import Backbone, print_table, reference_backbone
from indexing import full_size_jpegs

import deixis
from deixis.boxes import iou, mirrored
from deixis.collection.encoding import MediaItem
from deixis.datasets import read_examples
from deixis.encoders.owlvit.spec import EMBEDDING
from deixis.evaluation.expression_types import hops
from deixis.index.coarse_query import coarse_query
from deixis.index.schema import to_row
from deixis.index.search import min_score, score
from deixis.index.shortlist import Shortlist
from deixis.index.store import Store
from deixis.index.update import Writer
from deixis.language import parse
from deixis.media.folders import File
from deixis.progress import track
from deixis.vision.image_encoder import PATCHES


def val_rows(data):
    """Those with words, shuffled, with whether each has a relation."""
    rows = [row for row in read_examples(data / "refcoco/val.jsonl") if any(map(str.isalpha, row.text))]
    random.Random(0).shuffle(rows)
    return [(row, hops(parse(row.text)) > 0) for row in rows]


def queries(data, count):
    return list(dict.fromkeys(row.text for row, _ in val_rows(data)))[:count]


def stored_rows(store, keys):
    for start in range(0, len(keys), 128):
        yield from store.rows(keys[start : start + 128]).items()


def enlarge(real, large, size):
    """Repeats the real scenes, with noise on each embedding and every other round mirrored. It resumes."""
    keys, done = real.scan(["key"])["key"].to_pylist(), large.count() if large.exists() else 0
    writer, noise = Writer(large, "fast"), np.random.default_rng(done).normal(0, 0.01, (4096, 512)).astype(np.float32)
    rows = stored_rows(real, [keys[number % len(keys)] for number in range(done, size)])
    for number, (_, row) in enumerate(track(rows, "Repeating scenes", size - done), done):
        scene, start = row.data, number * 31 % 3000
        embedding = EMBEDDING.rounded(scene.regions[EMBEDDING] + noise[start : start + len(scene)])
        xyxy = mirrored(scene.xyxy / scene.frame) * scene.frame if number // len(keys) % 2 else scene.xyxy
        scene = replace(
            scene, regions=replace(scene.regions, features=scene.regions.features | {EMBEDDING: embedding}, xyxy=xyxy)
        )
        writer.add(to_row(Path("/repeated"), MediaItem(File(f"{number}.jpg", 0, 0), scene), 0, None))
    writer.commit()
    large.compact()


def speed(options, model):
    if len(deixis.Index(options.large)) < options.size:
        enlarge(Store(options.index), Store(options.large), options.size)
    indexes = [deixis.Index(location, model) for location in (options.index, options.large)]
    texts, times = iter(queries(options.data, 3 * options.queries)), defaultdict(list)

    def timed(name, work, *arguments):
        time.sleep(0.05)  # the last contender's threads spin for a while
        start = time.perf_counter()
        work(*arguments)
        times[name].append(1000 * (time.perf_counter() - start))

    with tempfile.TemporaryDirectory() as scratch:
        for photo in full_size_jpegs(options.data, Path(scratch, "photos"), options.queries):
            timed("seeing one new photo", model.see, photo)
            for index in indexes:  # no text comes twice, since the model would remember it
                timed(f"searching {len(index):,}", index.search, next(texts))
    seeing = np.median(times["seeing one new photo"][1:])
    rows = (
        (name, float(np.median(warm)), float(np.percentile(warm, 95)), f"{np.median(warm) / seeing:.2f}", first)
        for name, (first, *warm) in times.items()
    )
    print_table("Search", ["", "median ms", "95th percentile", "against seeing", "the first, cold"], rows)


def recall(options, model):
    """A shortlist of everything skips only the photos whose score is bound to fall short, so it is exhaustive."""
    index, store = deixis.Index(options.index, model), Store(options.index)
    texts = queries(options.data, options.queries)

    def top(text, **settings):
        return [hit.key for hit in index.search(text, **settings)]

    def share(found, expected):
        return (
            100
            * sum(len({*found[text]} & {*keys}) for text, keys in expected.items())
            / sum(map(len, expected.values()))
        )

    best = {text: top(text, shortlist=len(index)) for text in track(texts, "Exhaustive")}
    found = {size: {text: top(text, shortlist=size) for text in texts} for size in (None, 64)}
    rows = [("by the score", len(best), *(share(each, best) for each in found.values()))]

    if checked := texts[: options.unskipped]:
        by_score, by_confidence = every_photo(model, store, checked)
        assert all({*by_score[text]} == {*best[text]} for text in checked), "skipping lost a photo"
        rows += [("by confidence alone", len(checked), *(share(each, by_confidence) for each in found.values()))]
    title = f"The share of the exhaustive top 10 that a search of {len(index):,} photos returns"
    print_table(title, ["ranked", "queries", "by default", "with a shortlist of 64"], rows)


def every_photo(model, store, texts):
    """The top 10 by score and by confidence, from reasoning over every scene."""
    shortlist, encoded_expressions = (
        Shortlist(store, model.runtime),
        model.expression_encoder.encode([*map(parse, texts)]),
    )
    coarse_scores = [
        dict(zip(*shortlist.best(coarse_query(each), store.count())[:2], strict=True)) for each in encoded_expressions
    ]
    scores, confidences = ({text: {} for text in texts} for _ in range(2))
    floor = min_score(len(coarse_scores[0]))
    rows, again = tee(track(stored_rows(store, list(coarse_scores[0])), "Every photo", len(coarse_scores[0])))
    for (key, _), answers in zip(rows, model.find_across((row.data for _, row in again), texts), strict=True):
        for answer, text, encoded, coarse_score in zip(answers, texts, encoded_expressions, coarse_scores, strict=True):
            if answer:
                confidences[text][key] = answer.best.confidence
                if (points := score(float(coarse_score[key]), answer, encoded)) >= floor:
                    scores[text][key] = points
    return ({text: sorted(by, key=by.get)[-10:] for text, by in each.items()} for each in (scores, confidences))


def accuracy(options, model):
    every_row = val_rows(options.data)
    rows = [row for row, relational in every_row if relational][: options.queries]
    photos = sorted({row.image for row, _ in every_row})
    with tempfile.TemporaryDirectory() as scratch:
        for photo in photos:
            Path(scratch, photo.name).symlink_to(photo.absolute())
        index = deixis.Index(Path(scratch, ".deixis-index"), model)
        index.update(scratch)

        def by_search(row):
            return [(hit.path.name, hit.answer.best.xyxy) for hit in index.search(row.text)]

        def by(backbone):
            def ranking(row):
                scores = {photo: backbone.scores(photo, row.text) for photo in photos}
                best = sorted(photos, key=lambda photo: -scores[photo].max())[:10]
                return [(photo.name, backbone.boxes(photo)[scores[photo].argmax()]) for photo in best]

            return ranking

        contenders = {"deixis": by_search, "the backbone, on deixis's input": by(Backbone("int8", PATCHES["fast"]))}
        if not options.quick:
            contenders["the backbone"] = by(reference_backbone())
        table = []
        for name, ranking in contenders.items():
            ranks = np.array([rank_of(row, ranking(row)) for row in track(rows, name)])
            table.append((name, *(100 * float(np.mean(ranks <= most)) for most in (1, 5, 10))))
    title = f"The right photo and box, for {len(rows)} relational expressions over {len(photos)} photos"
    print_table(title, ["", "first", "in the top 5", "in the top 10"], table)


def rank_of(row, ranking):
    for rank, (name, box) in enumerate(ranking, 1):
        if name == row.image.name and iou(np.array([box]), np.array(row.boxes))[0, 0] > 0.5:
            return rank
    return np.inf


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parts = parser.add_subparsers(required=True)
    for part, places, count in ((speed, ["index", "large"], 61), (recall, ["index"], 200), (accuracy, [], None)):
        sub = parts.add_parser(part.__name__)
        sub.set_defaults(part=part)
        sub.add_argument("data", type=Path, help="the folder with refcoco/ and flickr30k-entities/")
        for place in places:
            sub.add_argument(place)
        sub.add_argument("--threads", type=int)
        sub.add_argument("--queries", type=int, default=count)
    parts.choices["speed"].add_argument("--size", type=int, default=100_000)
    parts.choices["recall"].add_argument("--unskipped", type=int, default=10, help="queries to put to every photo")
    parts.choices["accuracy"].add_argument("--quick", action="store_true", help="leave out the float32 backbone")
    options = parser.parse_args()
    options.part(options, deixis.load(threads=options.threads))


if __name__ == "__main__":
    main()

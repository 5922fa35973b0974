"""Search. INDEX holds all of DATA's photos, as `indexing.py memory` leaves it. No weight was fitted on these queries.

search.py accuracy DATA INDEX       # beside SigLIP 2's whole-photo vector alone
search.py nothing DATA INDEX
search.py classes DATA INDEX
search.py recall DATA INDEX
search.py speed DATA INDEX          # the only timed part; it needs a temporary folder of 2 GB
search.py million DATA INDEX        # LanceDB's vector index, on synthetic rows in a temporary folder of 3 GB
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from functools import cached_property
from pathlib import Path

import lancedb
import numpy as np
import pyarrow as pa
from common import memory_mib, print_table
from indexing import full_size_jpegs

import deixis
from deixis.boxes import area, iou
from deixis.evaluation.expression_types import hops
from deixis.index.coarse_descriptor import REGIONS, WIDTH, ZERO
from deixis.index.ranking import shipped_weights, shortlist_cues
from deixis.index.schema import SCHEMA
from deixis.index.shortlist import SCALE, VECTOR_INDEX_CANDIDATES
from deixis.index.store import FRAGMENT_ROWS, TABLE, Store
from deixis.index.vocabulary import shipped_vocabulary
from deixis.language import parse
from deixis.progress import track
from deixis.training.search.cases import Archive
from deixis.training.search.queries import LANGUAGES, Data, sample

SMALL = 0.01  # of the photo's area
NOISE = 0.012  # on each number of a synthetic vector, which keeps a cosine of 0.95 with the real one


class Collection:
    def __init__(self, location, model):
        self.index, self._model, self.store = deixis.Index(location, model), model, Store(os.fspath(location))
        rows = self.store.scan(["key", "path", "vector"]).drop_null()
        self.keys, self.stems = rows["key"].to_pylist(), [Path(path).stem for path in rows["path"].to_pylist()]
        self.vectors = np.stack(rows["vector"].to_numpy()).astype(np.float32)

    @cached_property
    def _scratch(self):
        return tempfile.TemporaryDirectory()

    def part(self, stems):
        store = Store(tempfile.mkdtemp(dir=self._scratch.name))
        store.create(self.index.model.eye)
        keys = [key for key, stem in zip(self.keys, self.stems, strict=True) if stem in stems]
        for start in range(0, len(keys), FRAGMENT_ROWS):
            store.add(self.store.fetch(keys[start : start + FRAGMENT_ROWS], SCHEMA.names).to_pylist())
        store.compact()
        return Collection(store.location, self._model)

    def by_siglip(self, text, limit):
        scores = self.vectors @ self._model.verifier.encoder.caption(text.lower())
        return [self.stems[row] for row in np.argsort(-scores)[:limit]]


def relational(data, count):
    return sample([each for each in data.expressions("report") if hops(parse(each.text))], count)


def photos_of(queries):
    return {stem for each in queries for stem in each.right}


def val_photos(data):
    return photos_of([*data.expressions("fit"), *data.expressions("report")])


def percent(values):
    return 100 * float(np.mean(values))


def accuracy(options, data, everything):
    captions, expressions = sample(data.captions("report"), options.queries), relational(data, options.queries)
    translations = {f"captions in {code}": data.translations("report", code) for code in LANGUAGES}
    flickr = everything.part(photos_of([*data.captions("fit"), *data.captions("report")]))
    val, table = everything.part(val_photos(data)), []
    runs = [(everything, *each) for each in {"captions": captions, **translations, "relational": expressions}.items()]
    for collection, name, queries in [*runs, (flickr, "captions", captions), (val, "relational", expressions)]:
        outcomes = []
        for each in track(queries, name):
            hits, theirs = collection.index.search(each.text), collection.by_siglip(each.text, 5)
            right = [hit for hit in hits[:5] if hit.path.stem in each.right]
            boxed = each.row and any(iou(np.array([x.answer.best.xyxy]), np.array(each.row.boxes)) > 0.5 for x in right)
            first = bool(right) and right[0] is hits[0]
            outcomes.append(
                (theirs[0] in each.right, first, bool(each.right & {*theirs}), bool(right), bool(boxed), bool(hits))
            )
        table.append((name, len(queries), len(collection.keys), *map(percent, np.transpose(outcomes))))
    columns = ["first, SigLIP 2", "first", "top 5, SigLIP 2", "top 5", "top 5 with its box", "gets a hit"]
    print_table("Where the right photo is, in %", ["", "queries", "photos", *columns], table)


def nothing(options, data, everything):
    words, table = data.words("report"), []
    absent = sample([each for each in words if not each.right], options.queries)
    for size in options.sizes:
        is_part = size < len(everything.keys)
        collection = everything.part(set(sample(sorted(everything.stems), size))) if is_part else everything
        stems = set(collection.stems)
        present = sample([each for each in words if each.right & stems], options.queries)
        # In a large collection, an everyday thing that no caption names is mostly there all the same.
        unnamed = [each for each in words if each.right and size <= 200 and not each.likely & stems]
        unnamed = sample(unnamed, options.queries)
        asked = track([*absent, *unnamed, *present], f"{size} photos")
        found = {each: collection.index.search(each.text) for each in asked}
        everyday = percent([not found[each] for each in unnamed]) if unnamed else ""
        rejected, answered = percent([not found[each] for each in absent]), percent([bool(found[x]) for x in present])
        labelled = percent([any(hit.path.stem in each.likely for hit in found[each]) for each in present])
        table.append((len(stems), len(absent), rejected, everyday, len(present), answered, labelled))
    columns = [
        "photos",
        "absent words",
        "get nothing",
        "unnamed everyday words get nothing",
        "present words",
        "get a hit",
        "get a photo labelled so",
    ]
    print_table("Nouns, occasions and activities, in %", columns, table)

    table = []
    for name, queries in {"phrases": data.phrases("report"), "foreign words": data.foreign_words("report")}.items():
        found = np.array([bool(everything.index.search(each.text)) for each in track(queries, name)])
        is_present = np.array([bool(each.right) for each in queries])
        absent, present = found[~is_present], found[is_present]
        table.append((name, len(absent), percent(~absent), len(present), percent(present)))
    print_table(f"Among {len(everything.keys)} photos", ["", "absent", "get nothing", "present", "get a hit"], table)


def classes(options, data, everything):
    val, table = everything.part(val_photos(data)), defaultdict(list)
    names = {each.text for each in data.words("report")}.intersection(data.classes())
    for name in track(sorted(names), "Classes"):
        photos = {stem: data.objects[stem] for stem in val.stems if name in data.objects[stem].categories}
        shares = {s: area(x.boxes[np.array(x.categories) == name]).max() / np.prod(x.size) for s, x in photos.items()}
        ours = [hit.path.stem for hit in val.index.search(name, options.queries, min_confidence=0)]
        for contender, ranking in {
            "SigLIP 2": val.by_siglip(f"a photo of a {name}", len(ours)),
            "deixis": ours,
        }.items():
            for size, right in {"all": {*photos}, "small": {s for s in shares if shares[s] < SMALL}}.items():
                if right:
                    is_right = np.array([stem in right for stem in ranking if stem in right or stem not in photos])
                    precisions = np.cumsum(is_right) / np.arange(1, len(is_right) + 1)
                    table[size, contender].append(precisions[is_right].sum() / len(right))
    rows = ((*key, len(values), percent(values)) for key, values in table.items())
    title = f"Average precision of the first {options.queries} among {len(val.keys)} photos"
    print_table(title, ["objects", "", "classes", "AP"], rows)


def recall(options, data, everything):
    texts, search = [each.text for each in relational(data, options.queries)], everything.index.search
    best = {text: {hit.key for hit in search(text, 10, 0, shortlist=500)} for text in track(texts, "Deep search")}
    shares = {
        size or "default": percent(
            [hit.key in best[text] for text in texts for hit in search(text, 10, 0, shortlist=size)]
        )
        for size in (None, 64)
    }
    print_table("The share of the top 10 of a shortlist of 500", ["shortlist", "%"], shares.items())


def vector_column(vectors):
    return pa.FixedSizeListArray.from_arrays(pa.array(vectors.ravel()).cast(pa.float16()), vectors.shape[1])


def enlarged(real, folder, size):
    """A copy with further rows that are scanned like any other, but fit nothing and so need no scenes."""
    table = lancedb.connect(shutil.copytree(real.store.folder, folder)).open_table(TABLE)
    random = np.random.default_rng(0)
    sketches = [*map(bytes, random.integers(ZERO - 2, ZERO + 3, (FRAGMENT_ROWS, REGIONS * WIDTH), np.uint8))]
    vectors = vector_column(
        shipped_vocabulary().usual_photo + random.normal(0, 1e-3, real.vectors[:FRAGMENT_ROWS].shape)
    )
    for start in range(table.count_rows(), size, FRAGMENT_ROWS):
        keys = [random.bytes(16).hex() for _ in sketches]
        table.add(pa.table({"key": keys, "sketch": sketches, "vector": vectors})[: size - start])
    Store(os.fspath(folder)).compact()
    return deixis.Index(folder, real.index.model)


def speed(options, data, everything):
    model, times, commands = everything.index.model, defaultdict(list), defaultdict(list)
    clock = (lambda: sum(os.times()[:4])) if options.cpu_time else time.perf_counter
    sources = {"RefCOCO": data.expressions, "a word": data.words, "a caption": data.captions}
    texts = {name: iter(dict.fromkeys(x.text for x in sample(each("report"), 999))) for name, each in sources.items()}

    def timed(work, *arguments):
        time.sleep(0.05)  # the last contender's threads spin for a while
        start = clock()
        work(*arguments)
        return 1000 * (clock() - start)

    def run(*arguments):
        threads = ["--threads", str(options.threads)] * bool(options.threads)
        done = subprocess.run([sys.executable, "-m", "deixis", *arguments, *threads], capture_output=True, check=False)
        assert done.returncode in (0, 1), done.stderr

    with tempfile.TemporaryDirectory() as scratch:
        indexes = [everything.index, enlarged(everything, Path(scratch, "large"), options.size)]
        photos = full_size_jpegs(options.data, Path(scratch, "photos"), options.queries)
        for photo in photos:
            times["seeing one new photo"].append(timed(model.see, photo))
            for index in indexes:  # no text comes twice, since the model would remember it
                for name, own in texts.items():
                    times[f"searching {len(index):,} for {name}"].append(timed(index.search, next(own)))
        for photo, text in zip(photos, ("a red bus", "a dog under a table", "birthday party"), strict=False):
            commands["deixis find"].append(timed(run, "find", photo, text))
            commands[f"deixis search, {len(indexes[0]):,}"].append(timed(run, "search", text, "--index", options.index))
    seeing, finding = np.median(times["seeing one new photo"][1:]), np.median(commands["deixis find"])
    rows = (
        (name, float(np.median(warm)), float(np.percentile(warm, 95)), f"{np.median(warm) / seeing:.2f}", first)
        for name, (first, *warm) in times.items()
    )
    print_table("Search", ["", "median ms", "95th percentile", "against seeing", "the first, cold"], rows)
    rows = ((name, float(np.median(each)), f"{np.median(each) / finding:.2f}") for name, each in commands.items())
    print_table("Whole processes", ["", "median ms", "against find"], rows)


def million(options, data, everything):
    """Each row is a real photo with noise on its vector. Its coarse descriptor is the real one, and not stored."""
    archive, random = Archive(everything.index.model, everything.store), np.random.default_rng(0)
    rows = {key: row for row, key in enumerate(everything.keys)}
    real = everything.vectors[[rows[key.decode()] for key in archive.photos.keys]]
    groups = {"captions": data.captions("report"), "words": [each for each in data.words("report") if each.right]}
    groups = {name: sample(each, options.queries) for name, each in groups.items()}
    groups["relational"] = relational(data, options.queries)
    queries = [archive.query(each.text) for group in groups.values() for each in group]
    weights = [shipped_weights()[query.kind].shortlist for query in queries]
    vectors = np.array([SCALE * own["photo"] * query.vector for query, own in zip(queries, weights, strict=True)])
    cues = [shortlist_cues(query, archive.photos) for query in queries]
    rest = np.array(
        [sum(w[name] * c[name] for name in w if name != "photo") for w, c in zip(weights, cues, strict=True)]
    )
    noise, exact = random.normal(0, NOISE, (16 * len(real), real.shape[1])).astype(np.float32), []

    with tempfile.TemporaryDirectory() as scratch:
        store = Store(scratch)
        store.create(everything.index.model.eye)
        table = lancedb.connect(scratch).open_table(TABLE)
        for start in track(range(0, options.size, len(real)), "Writing rows"):
            made = real + noise[random.integers(len(noise), size=len(real))]
            made /= np.linalg.norm(made, axis=1, keepdims=True)
            exact.append(vectors @ made.T + rest)
            keys = [f"{start + row:032x}" for row in range(len(real))]
            table.add(pa.table({"key": keys, "vector": vector_column(made)}))
        start = time.process_time()
        store.index_vectors()
        built = time.process_time()
        store, shares, memory = store.snapshot(), [], []
        for query, scores in zip(track(queries, "Searching"), np.hstack(exact), strict=True):
            found = {
                int(key, 16) for key in store.nearest(query.vector, VECTOR_INDEX_CANDIDATES, ["key"])["key"].to_pylist()
            }
            tops = (
                np.argpartition(-each, 10)[:10] for each in (scores, scores - np.tile(rest[len(shares)], len(exact)))
            )
            shares.append([np.mean([row in found for row in top]) for top in tops])
            memory.append(memory_mib(os.getpid()))
        searching = (time.process_time() - built) / len(queries)
        title = f"The share of the exact top 10 that the vector index passes on, among {store.count():,} rows"
    means = 100 * np.reshape(shares, (len(groups), -1, 2)).mean(axis=1)
    rows = ((name, *each.tolist()) for name, each in zip(groups, means, strict=True))
    print_table(title, ["", "by the first stage's score", "by the whole-photo vector"], rows)
    print(f"\nBuilding took {built - start:.0f} s of processor time, and each search {searching:.2f} s.")
    print(f"Memory changed by {memory[-1] - memory[0]:+.0f} MiB from the first search to the last.")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parts = parser.add_subparsers(required=True)
    for part, count in ((accuracy, 600), (nothing, 200), (classes, 50), (recall, 50), (speed, 16), (million, 30)):
        sub = parts.add_parser(part.__name__)
        sub.set_defaults(part=part)
        sub.add_argument("data", type=Path, help="the folder with refcoco/ and flickr30k-entities/")
        sub.add_argument("index")
        sub.add_argument("--threads", type=int)
        sub.add_argument("--queries", type=int, default=count, help="of each kind; for classes, the hits of each")
    parts.choices["nothing"].add_argument("--sizes", type=int, nargs="+", default=[20, 200, 2_000, 100_000])
    parts.choices["speed"].add_argument("--size", type=int, default=100_000)
    parts.choices["speed"].add_argument("--cpu-time", action="store_true", help="for one thread of a busy machine")
    parts.choices["million"].add_argument("--size", type=int, default=1_000_001)
    options = parser.parse_args()
    options.part(options, Data(options.data), Collection(options.index, deixis.load(threads=options.threads)))


if __name__ == "__main__":
    main()

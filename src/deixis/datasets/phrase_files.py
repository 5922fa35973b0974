"""COCO-style files in which each "image" is one sentence about a photo, as MDETR writes them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from deixis.datasets.cells import parse_corners, parse_id, parse_size, parse_text
from deixis.datasets.coco import by_id
from deixis.datasets.example import Benchmark, Example
from deixis.datasets.files import photo_folder, refusing_damage

LAYOUT = "the .json file, with train2014/ or flickr30k-images/ beside it or beside its folder"

Record = dict[str, Any]
Spans = list[tuple[int, int]]


def read_phrase_file(path: Path, document: Record, images: Path | None) -> list[Example]:
    """A row for each referring expression, or for each marked phrase of a caption."""
    with refusing_damage(path, "a whole COCO-style phrase file"):
        return list(_examples(path, document, images))


def _examples(path: Path, document: Record, images: Path | None) -> Iterator[Example]:
    stem = path.name.partition(".")[0]
    split = next(iter(re.findall(r"_(train|val|test[A-C]?)$", stem)), None)
    categories = {parse_id(each["id"]): parse_text(each["name"]) for each in document.get("categories", ())}
    sentences = by_id(document["images"])
    annotations = defaultdict(list)
    for each in document["annotations"]:
        if not (each.get("empty") or parse_id(each.get("category_id")) == "-1"):  # gRefCOCO's stand-in for no target
            annotations[parse_id(each["image_id"])].append(each)
    if strays := annotations.keys() - sentences.keys():
        raise ValueError(f"an annotation has the image_id {strays.pop()}, which is not listed")
    folder = photo_folder(path.parent, images, [parse_text(each["file_name"]) for each in sentences.values()])

    for key, sentence in sentences.items():
        dataset = parse_text(sentence.get("dataset_name") or stem)
        is_flickr = "original_img_id" in sentence
        original = sentence.get("original_img_id", sentence.get("original_id"))
        benchmark, refers = _benchmark(stem, dataset, is_flickr), "refcoco" in f"{stem} {dataset}".lower()
        for number, (text, targets) in enumerate(_phrases(sentence, annotations[key], refers), start=1):
            if not targets and benchmark == "mdetr" and refers:
                raise ValueError(f"image {key} has no annotation")
            kinds = {categories.get(parse_id(each.get("category_id"))) for each in targets}
            yield Example(
                id=f"{stem}/{key}/{number}",
                image=folder / sentence["file_name"],
                text=" ".join(text.split()),
                boxes=tuple(parse_corners(each["bbox"]) for each in targets),
                size=parse_size([sentence["width"], sentence["height"]]),
                merged=is_flickr,
                dataset=dataset,
                split=split,
                benchmark=benchmark,
                category=next(iter(kinds)) if len(kinds) == 1 and not is_flickr else None,
                image_id=parse_id(original) or sentence["file_name"],
                origin=f"image {key}",
            )


def _phrases(sentence: Record, annotations: list[Record], refers: bool) -> Iterator[tuple[str, list[Record]]]:
    """The "tokens" are spans of characters. In a referring expression they mark only its root, so it is taken whole."""
    caption = parse_text(sentence["caption"])
    marked = [_spans(each.get("tokens_positive", ()), caption) for each in annotations]
    if "tokens_positive_eval" in sentence:
        phrases = [_spans(spans, caption) for spans in sentence["tokens_positive_eval"]]
    elif refers or not any(marked):
        yield caption, annotations
        return
    else:
        phrases = [[span] for span in sorted({span for spans in marked for span in spans})]
    for phrase in phrases:
        if targets := [each for each, spans in zip(annotations, marked, strict=True) if _covers(spans, phrase)]:
            yield " ".join(caption[start:end] for start, end in phrase), targets


def _spans(written: Any, caption: str) -> Spans:
    spans = [(int(start), int(end)) for start, end in written]
    if not all(0 <= start <= end and start <= len(caption) for start, end in spans):
        raise ValueError(f"a span lies outside the caption {caption[:40]!r}")
    return spans


def _covers(spans: Spans, phrase: Spans) -> bool:
    return any(start <= first and last <= end for start, end in spans for first, last in phrase)


def _benchmark(stem: str, dataset: str, is_flickr: bool) -> Benchmark:
    if is_flickr:
        return "merged-flickr30k" if "mergedgt" in stem.lower() else "flickr30k"
    return "grefcoco" if "grefcoco" in f"{stem} {dataset}".lower() else "mdetr"

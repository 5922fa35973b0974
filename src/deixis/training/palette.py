"""Finds the palette of the user's photos, if they have one and the backbone recognises more without it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PIL import Image
from scipy.sparse.csgraph import minimum_spanning_tree, shortest_path
from scipy.spatial.distance import cdist

from deixis.boxes import iou
from deixis.datasets import Example
from deixis.encoders.regions import PreparedPhoto
from deixis.evaluation.outcomes import truth_in
from deixis.progress import track
from deixis.vision.image_encoder import ImageEncoder
from deixis.vision.palette import Palette, sampled

FEWEST_PHOTOS, MOST_PHOTOS = 3, 12
GREY = Palette(("#000000", "#ffffff"))
LEFT_OVER = 0.05  # of the misfit to grey; a curve through an ordinary photo's colours leaves 0.15 or more
RADIUS, ROUNDING = 16, 3  # distances in RGB: across a cluster of colours, and from an exact curve
MOST_CLUSTERS, RARE = 200, 0.001  # a cluster with a smaller share of the pixels is noise
LEAST_GAIN = 0.5  # in logits; the backbone is surer of any grey photo by about 0.3, without being more often right


def learn_palette(rows: Sequence[Example], eye: ImageEncoder) -> Palette | None:
    """`eye` sees as the starting model does. None where that is about as good."""
    rows = [*{row.image: row for row in rows if row.image and row.boxes}.values()]
    rows = rows[:: max(len(rows) // MOST_PHOTOS, 1)][:MOST_PHOTOS]
    if len(rows) < FEWEST_PHOTOS:
        return None
    plain = eye.like("fast", None, tiled=False)
    photos = [plain.prepare(row.image) for row in rows if row.image]
    palette = palette_of([photo.decoded for photo in photos], [*map(_target, rows, photos)])
    if palette is None:
        return None
    # Pixels cannot tell which end is black. The labels judge, since the rows' own words may be unknown as yet.
    candidates = [palette, palette.reversed()]
    eyes = [plain, *map(plain.with_palette, candidates)]
    pairs = track(zip(rows, photos, strict=True), "Trying the photos in grey", len(rows))
    logits = np.array([[_label_logit(each, *pair) for each in eyes] for pair in pairs])
    gains = logits[:, 1:] - logits[:, :1]
    best = gains.mean(axis=0).argmax()
    standard_error = gains[:, best].std(ddof=1) / len(gains) ** 0.5
    return candidates[best] if gains[:, best].mean() > max(LEAST_GAIN, 2 * standard_error) else None


def palette_of(photos: Sequence[Image.Image], targets: Sequence[Image.Image]) -> Palette | None:
    """The curve that the colours lie on. It must hold in the targets too, which may be small, and coloured on grey."""
    pixels = np.concatenate([np.asarray(sampled(image)).reshape(-1, 3) for image in (*photos, *targets)])
    centres, counts = _clusters(pixels)
    if len(centres) < 2:
        return None
    curve = centres[_heaviest_path(centres, np.sqrt(counts))]
    curve[[0, -1]] += (curve[[0, -1]] - curve[[1, -2]]) / 4  # an end lies beyond its cluster's centre
    palette = Palette(tuple(f"#{bytes(colour).hex()}" for colour in curve.round().clip(0, 255).astype(np.uint8)))
    if any(_misfit(palette, images) > LEFT_OVER * _misfit(GREY, images) + ROUNDING for images in (photos, targets)):
        return None
    return replace(palette, tolerance=round(2 * _misfit(palette, photos) + ROUNDING, 1))


def _misfit(palette: Palette, images: Sequence[Image.Image]) -> float:
    return float(np.median([*map(palette.misfit, images)]))


def _clusters(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Their centres (n, 3) and sizes. Each takes what is left around the commonest colour, so noise comes last."""
    colours, counts = np.unique(pixels // 4 * 4 + 1.5, axis=0, return_counts=True)
    centres: list[np.ndarray] = []
    sizes = []
    while len(colours) and len(centres) < MOST_CLUSTERS:
        near = np.linalg.norm(colours - colours[counts.argmax()], axis=1) < RADIUS
        centres.append(np.average(colours[near], axis=0, weights=counts[near]))
        sizes.append(counts[near].sum())
        colours, counts = colours[~near], counts[~near]
    is_common = np.array(sizes) > RARE * len(pixels)
    return np.array(centres)[is_common], np.array(sizes)[is_common]


def _heaviest_path(points: np.ndarray, weights: np.ndarray) -> list[int]:
    """Through the minimum spanning tree, whose other branches are strays. Light points make no short cuts."""
    tree = minimum_spanning_tree(cdist(points, points) / np.minimum(weights[:, None], weights) ** 0.6)
    edges = (tree.toarray() > 0) * (weights[:, None] + weights)
    totals, previous = shortest_path(edges, directed=False, return_predecessors=True)
    first, last = divmod(int(totals.argmax()), len(points))
    path = [last]
    while path[-1] != first:
        path.append(previous[first, path[-1]])
    return path


def _target(row: Example, photo: PreparedPhoto) -> Image.Image:
    box = np.multiply(row.boxes[0], np.tile(np.divide(photo.decoded.size, row.size or (photo.width, photo.height)), 2))
    box = box.clip(0, photo.decoded.size * 2)
    return photo.decoded.crop((*np.floor(box[:2]), *np.ceil(box[2:])))


def _label_logit(eye: ImageEncoder, row: Example, photo: PreparedPhoto) -> float:
    """How surely the backbone recognises something at the row's boxes."""
    scene = eye.encode(photo)
    overlap = iou(scene.xyxy, truth_in(scene, row)).max(axis=1)
    return float(scene.regions.label_logit[overlap >= min(overlap.max(), 0.5)].max())

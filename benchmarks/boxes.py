"""How many objects some region reaches, against all 576 boxes of the float32 backbone at 768 px."""

import argparse

import numpy as np
from common import annotated_boxes, print_table, reference_backbone, setting

import deixis
from deixis.boxes import area, iou
from deixis.media.photos import read_photo
from deixis.progress import track
from deixis.vision.scene_cache import stored_scenes

SIZES = {"small": (0, 32**2), "medium": (32**2, 96**2), "large": (96**2, np.inf)}  # COCO's, in square pixels


def main():
    data = setting(argparse.ArgumentParser(description=__doc__))
    photos = {row.image: data.annotations[row.image_id] for row in data.refcoco}
    full_size = {path: known for path, known in photos.items() if read_photo(path).image.size == known.size}
    annotated = [(path, box) for path, known in full_size.items() for box in annotated_boxes(path, known)]
    targets = {
        "val targets": [(row.image, row.boxes[0]) for row in data.refcoco],
        "val targets, full-size photos": [(row.image, row.boxes[0]) for row in data.refcoco if row.image in full_size],
    } | {
        f"{name} objects": [(path, box) for path, box in annotated if low <= area(box) < high]
        for name, (low, high) in SIZES.items()
    }
    sources = {"float32, 768 px": {path: reference_backbone().boxes(path) for path in photos}}
    for quality in ("fast", "high"):
        scenes = stored_scenes(deixis.load(quality=quality).eye, photos)
        sources[quality] = {path: scene().xyxy for path, scene in track(scenes.items(), "Seeing photos")}

    def reach(boxes, wanted):
        best = np.array([iou(np.array([box]), boxes[path]).max() for path, box in wanted])
        return f"{100 * np.mean(best > 0.5):.1f} / {100 * np.mean(best > 0.75):.1f}"

    rows = [[name, len(wanted), *(reach(b, wanted) for b in sources.values())] for name, wanted in targets.items()]
    counts = ["boxes a photo", "", *(round(np.mean([*map(len, boxes.values())])) for boxes in sources.values())]
    print_table("Reached at IoU 0.5 / 0.75, in %", ["objects", "n", *sources], [*rows, counts])


if __name__ == "__main__":
    main()

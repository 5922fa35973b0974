"""Run-length encodings: COCO's, and that of Label Studio's brush."""

from typing import Any

import numpy as np

from deixis.masks.mask import Mask

BRUSH_LENGTH_BITS = (3, 4, 8, 16)  # a run states which of these widths its length has


def coco_rle(mask: Mask) -> dict[str, Any]:
    """The compressed form, as `pycocotools.mask.encode` gives it, with `counts` as text."""
    array, (x1, y1, _, _) = mask.cropped()
    runs = _runs(array.T, (x1, y1), (mask.width, mask.height)).tolist()
    letters = []
    for index, run in enumerate(runs):
        rest, more = run - runs[index - 2] if index > 2 else run, True
        while more:  # five bits to a letter, signed, lowest first
            bits, rest = rest & 0x1F, rest >> 5
            more = rest != (-1 if bits & 0x10 else 0)
            letters.append(48 + bits + 0x20 * more)
    return {"size": [mask.height, mask.width], "counts": bytes(letters).decode()}


def brush_rle(mask: Mask) -> list[int]:
    """The bytes of a stream of bits, which describes the rows of an RGBA picture."""
    array, (x1, y1, _, _) = mask.cropped()
    fields = [f"{4 * mask.width * mask.height:032b}", f"{8 - 1:05b}", *(f"{n - 1:04b}" for n in BRUSH_LENGTH_BITS)]
    longest = 2 ** BRUSH_LENGTH_BITS[-1]
    for index, run in enumerate((4 * _runs(array, (y1, x1), (mask.height, mask.width))).tolist()):
        for start in range(0, run, longest):
            length = min(run - start, longest)
            kind, width = next(each for each in enumerate(BRUSH_LENGTH_BITS) if length <= 2 ** each[1])
            fields.append(f"1{kind:02b}{length - 1:0{width}b}{255 * (index % 2):08b}")
    content = np.packbits(np.frombuffer("".join(fields).encode(), np.uint8) - ord("0")).tolist()
    return content + [0] * (len(content) % 2)  # its SDK takes only an even count


def _runs(array: np.ndarray, corner: tuple[int, int], shape: tuple[int, int]) -> np.ndarray:
    """Outside and inside by turns, row after row of a frame in which the array lies at that corner."""
    rows, columns = np.nonzero(np.diff(array, axis=1, prepend=False, append=False))
    changes, counts = np.unique((rows + corner[0]) * shape[1] + columns + corner[1], return_counts=True)
    total = shape[0] * shape[1]
    # A run that reaches the frame's edge may go on in the next row.
    return np.diff(changes[(counts == 1) & (changes < total)], prepend=0, append=total)

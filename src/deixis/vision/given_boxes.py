"""Boxes that a caller brings, checked against the photo."""

from typing import Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from deixis.boxes import is_visible
from deixis.errors import DeixisError

MAX_GIVEN_BOXES = 500
EXPECTED = "give rows of (x1, y1, x2, y2) in pixels of the upright photo"


class Detections(Protocol):
    """Such as `supervision.Detections`."""

    @property
    def xyxy(self) -> ArrayLike: ...


GivenBoxes: TypeAlias = ArrayLike | Detections


def corners_of(boxes: GivenBoxes) -> np.ndarray:
    """A new array (n, 4)."""
    try:
        given = np.asarray(getattr(boxes, "xyxy", boxes))
        xyxy = given if given.size > 4 * MAX_GIVEN_BOXES else given.astype(np.float64)  # too many are not copied
    except (TypeError, ValueError) as error:
        raise DeixisError(f"boxes: not an array of numbers; {EXPECTED}, or a supervision.Detections.") from error
    if xyxy.size == 0:
        return xyxy.reshape(0, 4)
    if xyxy.ndim != 2 or xyxy.shape[1] != 4:
        raise DeixisError(f"boxes: the shape is {xyxy.shape}; {EXPECTED}.")
    if len(xyxy) > MAX_GIVEN_BOXES:
        raise DeixisError(f"boxes: {len(xyxy)} is over the limit of {MAX_GIVEN_BOXES}; give the best ones.")
    return xyxy


def checked_boxes(boxes: GivenBoxes, frame: np.ndarray) -> np.ndarray:
    """`frame` is the photo's (width, height, width, height)."""
    xyxy = corners_of(boxes)
    unusable = ~(np.isfinite(xyxy).all(axis=1) & is_visible(xyxy, frame))
    if unusable.any():
        row = unusable.argmax()
        raise DeixisError(
            f"boxes: row {row}, {xyxy[row].tolist()}, covers none of the {frame[0]}x{frame[1]} photo; {EXPECTED}."
        )
    if len(xyxy) and xyxy.max() <= 1 < frame.min():
        raise DeixisError(f"boxes: every value is at most 1, so they look like shares of the frame; {EXPECTED}.")
    return xyxy

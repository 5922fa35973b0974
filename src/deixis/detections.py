"""Answers as the package supervision holds them."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from deixis.extras import require
from deixis.results import Grounding

if TYPE_CHECKING:
    from supervision import Detections


def to_detections(answers: Iterable[Grounding]) -> "Detections":
    """Each answer is a class: its place is the id, and its text the name."""
    require("supervision", "to_detections")
    from supervision import Detections

    found = [(index, answer.text, match) for index, answer in enumerate(answers) for match in answer.matches]
    return Detections(
        xyxy=np.array([match.xyxy for _, _, match in found], np.float32).reshape(-1, 4),
        confidence=np.array([match.confidence for _, _, match in found], np.float32),
        class_id=np.array([index for index, _, _ in found], int),
        data={"class_name": np.array([text for _, text, _ in found], str)},
    )

"""What `track` gives for each frame."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, cast

import numpy as np
from PIL import Image

from deixis.detections import to_detections
from deixis.drawing import PALETTE, Mark, draw_marks
from deixis.masks.mask import Mask
from deixis.media.photos import PhotoSource, read_photo
from deixis.results import Grounding, Match

if TYPE_CHECKING:
    from supervision import Detections


@dataclass(frozen=True)
class TrackedMatch(Match):
    """Its confidence and label are those with which it was chosen."""

    track_id: int = field(kw_only=True)
    """From 1, in the order in which things were chosen. No id is given twice."""
    held_mask: Mask | None = field(default=None, kw_only=True)

    @property
    def compact_mask(self) -> Mask | None:
        return self.held_mask

    def to_dict(self) -> dict[str, Any]:
        return {"track_id": self.track_id} | super().to_dict()


@dataclass(frozen=True)
class TrackedFrame:
    """False when none of the things can be seen. It holds no pixels."""

    frame: int
    """Its place in the video or stream, from 0."""
    seconds: float | None
    """When a player shows it. None in a stream of photos."""
    matches: tuple[TrackedMatch, ...]
    """By `track_id`."""
    text: str | None
    name: str | None
    width: int
    height: int

    def __bool__(self) -> bool:
        return bool(self.matches)

    @property
    def best(self) -> TrackedMatch | None:
        return max(self.matches, key=lambda match: match.confidence, default=None)

    def to_dict(self) -> dict[str, Any]:
        """The form that `--json` prints."""
        heading = {"image": self.name, "width": self.width, "height": self.height, "text": self.text}
        return heading | {"frame": self.frame, "seconds": self.seconds, "matches": [m.to_dict() for m in self.matches]}

    def to_detections(self) -> "Detections":
        """The matches for the package supervision, which is an extra, with `tracker_id`."""
        detections = to_detections([cast(Grounding, replace(self, text=self.text or ""))])  # it reads text and matches
        detections.tracker_id = np.array([match.track_id for match in self.matches], int)
        return detections

    def draw(self, photo: PhotoSource, *, channels: Literal["rgb", "bgr"] = "rgb") -> Image.Image:
        """The boxes and masks on this frame's picture, each id in a colour of its own."""
        marks = [
            Mark(
                each.xyxy,
                f"{each.track_id} {each.label}",
                colour=PALETTE[(each.track_id - 1) % len(PALETTE)],
                mask=each.held_mask,
            )
            for each in self.matches
        ]
        return draw_marks(read_photo(photo, channels=channels).image, (self.width, self.height), [marks], min_side=1)

"""What `find` returns."""

import io
from collections.abc import Sequence
from typing import TYPE_CHECKING

from PIL import Image

from deixis.detections import to_detections
from deixis.drawing import draw_marks
from deixis.errors import DeixisError
from deixis.explaining import describe, draw_figure
from deixis.masks.cutout import cut_out
from deixis.masks.mask import Mask
from deixis.media.photos import PhotoSource, read_photo
from deixis.results import Grounding
from deixis.segmentation.pixels import photo_of

if TYPE_CHECKING:
    from supervision import Detections


class Answer(Grounding):
    """False when the thing is not there."""

    def to_detections(self) -> "Detections":
        """The matches for the package supervision, which is an extra."""
        return to_detections([self])

    def draw(self, photo: PhotoSource | None = None, *, explain: bool = False) -> Image.Image:
        """The boxes and masks on the photo, or else on the scene's small preview of it.

        Args:
            explain: Gives the figure of the reasoning: the parse, a panel for each step, and the answer.
        """
        if photo is None:
            photo = self.scene.preview or self.scene.name  # an index keeps no preview, only the photo's path
        if photo is None:
            raise DeixisError(f"{self.scene}: holds no preview; give draw the photo.")
        image = read_photo(photo).image
        if explain:
            return draw_figure(image, [describe(self)])
        return draw_marks(image, (self.scene.width, self.scene.height), [self.marks()])

    def cutout(self, photo: PhotoSource | None = None) -> Image.Image:
        """What the masks cover, at full resolution on a transparent ground. By default the scene's photo is read."""
        return cutout_of([self], photo)

    def _repr_png_(self) -> bytes:
        png = io.BytesIO()
        self.draw(explain=True).save(png, "PNG")
        return png.getvalue()


def cutout_of(answers: Sequence[Answer], photo: PhotoSource | None = None) -> Image.Image:
    """Of all the matches of some answers about one scene."""
    scene = answers[0].scene
    masks = [match.compact_mask for answer in answers for match in answer.matches if match.compact_mask]
    if not masks:
        cause = "has no mask; find it with masks=True" if any(answers) else "is not there, so nothing can be cut out"
        raise DeixisError(f"{answers[0].text!r}: {cause}.")
    image = photo_of(scene, photo).image
    if image.size != (scene.width, scene.height):
        raise DeixisError(f"the photo: is {image.width}x{image.height} pixels, unlike {scene}; give the original.")
    return cut_out(image, Mask.union(masks))

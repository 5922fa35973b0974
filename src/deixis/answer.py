"""What `find` returns."""

import io
from typing import TYPE_CHECKING

from PIL import Image

from deixis.detections import to_detections
from deixis.drawing import draw_marks
from deixis.errors import DeixisError
from deixis.explaining import describe, draw_figure
from deixis.media.photos import PhotoSource, read_photo
from deixis.results import Grounding

if TYPE_CHECKING:
    from supervision import Detections


class Answer(Grounding):
    """False when the thing is not there."""

    def to_detections(self) -> "Detections":
        """The matches for the package supervision, which is an extra."""
        return to_detections([self])

    def draw(self, photo: PhotoSource | None = None, *, explain: bool = False) -> Image.Image:
        """The boxes on the photo, or else on the scene's small preview of it.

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

    def _repr_png_(self) -> bytes:
        png = io.BytesIO()
        self.draw(explain=True).save(png, "PNG")
        return png.getvalue()

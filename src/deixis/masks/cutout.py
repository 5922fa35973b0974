"""The masked part of a photo, on a transparent ground."""

import io

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from deixis.masks.mask import OUTSIDE, Mask, strips
from deixis.storage import marked

SOFTWARE = "deixis cut-out"
EDGE_PIXELS = 1.5  # the width over which the edge fades

is_cutout = marked(f"tEXtSoftware\0{SOFTWARE}".encode())


def cut_out(photo: Image.Image, mask: Mask) -> Image.Image:
    """RGBA, cropped to the mask. Transparent pixels are black, so nothing of the background stays hidden in them."""
    x1, y1, x2, y2 = mask.cropped()[1]
    picture = Image.new("RGBA", (x2 - x1, y2 - y1))
    for left, top, right, bottom in strips((x1, y1, x2, y2)):
        levels = mask.levels((left - 1, top - 1, right + 1, bottom + 1))
        levels[levels == OUTSIDE] = np.nan  # where the mask ends at its box, the edge is straight and needs no fading
        slope = np.hypot(levels[2:, 1:-1] - levels[:-2, 1:-1], levels[1:-1, 2:] - levels[1:-1, :-2]) / 2
        distance = np.nan_to_num(levels[1:-1, 1:-1], nan=OUTSIDE) / np.fmax(slope, 1e-3)  # pixels inside the outline
        alpha = np.rint(255 * (0.5 + distance / EDGE_PIXELS).clip(0, 1)).astype(np.uint8)
        colours = np.asarray(photo.crop((left, top, right, bottom))) * (alpha[..., None] > 0)
        picture.paste(Image.fromarray(np.dstack([colours, alpha])), (0, top - y1))
    return picture


def as_png(cutout: Image.Image) -> bytes:
    """Its only metadata says that deixis made it."""
    content, info = io.BytesIO(), PngInfo()
    info.add_text("Software", SOFTWARE)
    cutout.save(content, "PNG", pnginfo=info, compress_level=3)
    return content.getvalue()

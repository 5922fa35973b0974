"""Any photo that a caller holds, as upright 8-bit RGB."""

from deixis.media.photos.decoding import Photo, PhotoSource, read_photo
from deixis.media.photos.limits import MAX_PIXELS

__all__ = ["MAX_PIXELS", "Photo", "PhotoSource", "read_photo"]

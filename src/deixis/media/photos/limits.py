"""The size of the largest photo, and how a photo is refused."""

MAX_PIXELS = 250_000_000
MAX_SIDE = 1_000_000  # resampling takes some 40 bytes for each pixel of a side, however thin the photo is


class UnusablePhotoError(Exception):
    """The cause and the way out. `read_photo` adds the photo's name and raises DeixisError."""


def check_size(width: int, height: int) -> None:
    if width * height == 0:
        raise UnusablePhotoError(f"has no pixels ({width}x{height}); give a photo that has some")
    if width * height > MAX_PIXELS:
        raise UnusablePhotoError(
            f"{width}x{height} pixels is over the limit of {MAX_PIXELS // 10**6} megapixels; scale it down"
        )
    if max(width, height) > MAX_SIDE:
        raise UnusablePhotoError(f"{width}x{height} pixels is over the limit of {MAX_SIDE:,} on a side; scale it down")

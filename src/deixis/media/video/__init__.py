"""The frames of a video file, as a player shows them, by number or in turn."""

from deixis.media.video.containers import container_of
from deixis.media.video.frames import Frame, Video, open_video

__all__ = ["Frame", "Video", "container_of", "open_video"]

"""A folder of frames as a video."""

import math
from pathlib import Path

from headwise.errors import HeadwiseError
from headwise.media.photos import photos_in, read_photo
from headwise.media.sources import Feed

ASSUMED_FPS = 30.0


def open_folder(folder: Path, fps: float | None = None) -> Feed:
    """The folder's own photos in natural order, evenly spaced in time."""
    rate = ASSUMED_FPS if fps is None else fps
    if not 0 < rate < math.inf:
        raise HeadwiseError(f"the frame rate must be above 0, not {rate}")
    paths = photos_in(folder)
    if not paths:
        raise HeadwiseError(f"{folder}: no frames in this folder")
    frames = ((index / rate, read_photo(path)) for index, path in enumerate(paths))
    assumed = rate if fps is None else None
    return Feed(str(folder), frames, len(paths), tuple(paths), assumed_fps=assumed, nominal_fps=rate)

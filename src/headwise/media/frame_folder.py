"""A folder of frames as a video."""

import math
from collections.abc import Generator
from pathlib import Path

from headwise.errors import HeadwiseError
from headwise.media.photos import photos_in, read_photo
from headwise.media.sources import Feed, Skipped, Start, Timed

ASSUMED_FPS = 30.0


def open_folder(folder: Path, fps: float | None = None) -> Feed:
    """The folder's own photos in natural order, evenly spaced in time."""
    rate = ASSUMED_FPS if fps is None else fps
    if not 0 < rate < math.inf:
        raise HeadwiseError(f"the frame rate must be above 0, not {rate}")
    paths = photos_in(folder)
    if not paths:
        raise HeadwiseError(f"{folder}: no frames in this folder")
    start = Start()

    def frames() -> Generator[Timed | Skipped, None, None]:
        for index, path in enumerate(paths):
            time_s = index / rate
            # The first frame sets the size of all.
            yield Skipped(time_s, index + 1) if 0 < time_s < start.time_s else (time_s, read_photo(path))

    assumed = rate if fps is None else None
    return Feed(str(folder), frames(), len(paths), tuple(paths), assumed_fps=assumed, nominal_fps=rate, start=start)

"""A set of photos with pose labels, as every reader returns it."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from headwise.arrays import Floats
from headwise.geometry.camera import Camera


@dataclass(frozen=True, eq=False)
class LabelledSet:
    """One entry for each face. A value that the set lacks is NaN.

    ``angles_deg`` (n, 3) are yaw, pitch and roll in headwise's convention. They are relative to the
    line of sight, unless the set has ``cameras``: then they are relative to the camera's axes.
    ``boxes`` (n, 4) are left, top, right and bottom in pixels. ``near`` (n, 2) is a pixel on the
    labelled face, for a set that shows several faces and has no boxes of our kind.
    """

    name: str
    licence: str
    files: list[Path]
    angles_deg: Floats
    boxes: Floats
    people: list[str] | None = None
    cameras: list[Camera] | None = None
    near: Floats | None = None

    def __len__(self) -> int:
        return len(self.files)

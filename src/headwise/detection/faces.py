"""Finding the faces in a photo."""

from __future__ import annotations

import math

from headwise.arrays import Image
from headwise.detection.blazeface import FAR, NEAR, BlazeFace
from headwise.imaging.crop import Region


class FaceFinder:
    """Keeps the detectors loaded between photos. An instance serves one thread at a time."""

    def __init__(self) -> None:
        self._detectors = BlazeFace(NEAR), BlazeFace(FAR)

    def find(self, image: Image) -> list[Region]:
        """The faces in an RGB image, largest first."""
        height, width = image.shape[:2]
        whole = Region((width - 1) / 2, (height - 1) / 2, max(width, height))
        found: list[Region] = []
        for detector in self._detectors:
            for region, _ in detector.scan(image, whole, 0.5):
                if all(math.dist(region[:2], other[:2]) > other.size / 2 for other in found):
                    found.append(region)
        return sorted(found, key=lambda region: -region.size)


def find_faces(image: Image) -> list[Region]:
    """The faces in one RGB image, largest first. For many images, keep a ``FaceFinder``."""
    return FaceFinder().find(image)

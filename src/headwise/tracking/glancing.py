"""The plainest follower: an estimator's glance at where the head was last."""

from __future__ import annotations

from headwise.arrays import Image
from headwise.geometry.camera import Camera
from headwise.imaging.crop import Region
from headwise.parts import Estimator, Sighting


class GlancingFollower:
    """Measures each frame alone, with no filter."""

    _region: Region

    def __init__(self, estimator: Estimator) -> None:
        self._estimator = estimator

    def start(self, image: Image, camera: Camera, time_s: float, sighting: Sighting) -> Sighting:
        self._region = sighting.region
        return sighting

    def follow(self, image: Image, camera: Camera, time_s: float) -> Sighting | None:
        sighting = self._estimator.glance(image, camera, self._region)
        if sighting is not None:
            self._region = sighting.region
        return sighting

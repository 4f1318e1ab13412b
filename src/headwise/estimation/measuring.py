"""Running any estimator on the faces that a detector or a caller points to."""

from __future__ import annotations

from collections.abc import Sequence

from headwise.arrays import Image
from headwise.detection.faces import FaceFinder, Found
from headwise.geometry.camera import Camera
from headwise.heads import Box
from headwise.imaging.crop import Region
from headwise.parts import BoxEstimator, Estimator, Sighting


class Measurer:
    """A detector and an estimator. An instance serves one thread at a time."""

    def __init__(self, estimator: Estimator) -> None:
        self.estimator = estimator
        self.finder = FaceFinder()

    def everywhere(
        self, image: Image, camera: Camera, most: int | None, known: Sequence[Region] = (), thorough: bool = True
    ) -> list[Sighting]:
        """The ``most`` largest heads in an image, other than the ``known`` ones."""

        def measure(regions: list[Region]) -> list[Found[Sighting]]:
            return [Found(sighting.region, sighting) for sighting in self.at(image, camera, regions)]

        return self.finder.find_measured(image, measure, most, known, thorough)

    def at(self, image: Image, camera: Camera, regions: Sequence[Region]) -> list[Sighting]:
        """The heads at a detector's regions."""
        return [seen for seen in self.estimator.estimate(image, camera, regions) if seen is not None] if regions else []

    def in_boxes(self, image: Image, camera: Camera, boxes: Sequence[Box]) -> list[Sighting]:
        """The heads in a caller's boxes, which do not say which way is up."""
        inside = (
            box for box in boxes if min(box.right, box.bottom, camera.width - box.left, camera.height - box.top) > 0
        )
        if isinstance(self.estimator, BoxEstimator):
            return [seen for seen in self.estimator.estimate_in_boxes(image, camera, list(inside)) if seen is not None]
        return self.at(image, camera, [self.finder.oriented(image, Region.of_box(box)) for box in inside])

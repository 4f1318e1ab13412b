"""Runs any appearance model."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from headwise.arrays import Floats, Image
from headwise.detection.blazeface import NEAR
from headwise.detection.faces import FaceFinder
from headwise.errors import HeadwiseError
from headwise.estimation.appearance.descriptors import glimpse
from headwise.estimation.appearance.features import Describer
from headwise.estimation.appearance.model_file import Model
from headwise.estimation.appearance.steps import run
from headwise.geometry.camera import Camera
from headwise.geometry.pose import Pose
from headwise.geometry.rotations import from_angles
from headwise.heads import Head
from headwise.imaging.crop import Region
from headwise.parts import Sighting

_SEARCH = 3.0
"""The side of the window in which a followed face is detected again, in its sizes."""


class AppearanceEstimator:
    """A head's confidence is its crop's correlation with the most similar training crop. One thread at a time."""

    def __init__(self, method: str, path: Path | None) -> None:
        if path is None:
            raise HeadwiseError(
                f"--method {method} needs a --model: make one with `headwise train {method} DATA -o MODEL`"
            )
        self._model = model = Model.load(path)
        if model.method != method:
            raise HeadwiseError(f"{path}: this is a model for --method {model.method}, not for {method}")
        self.trained_on = tuple(model.trained_on)
        self._finder = FaceFinder()
        try:
            self.describer = Describer.of(model.recipe["features"], model.network)
            yaw, pitch, roll = model.known
            self._known = yaw, pitch, roll
            angles, _ = self.read(np.zeros((self.describer.side,) * 2, np.uint8))
            if not np.isfinite(angles).all():
                raise ValueError(angles)
        except (LookupError, TypeError, ValueError):
            raise HeadwiseError(f"{path}: the model is damaged: its parts do not fit together") from None

    def read(self, crop: Image) -> tuple[Floats, float]:
        """Yaw, pitch and roll (3,) in a crop, with zero standing in for one that is not known; and the confidence."""
        angles = np.zeros(3)
        angles[list(self._known)] = run(self._model.steps, self.describer([crop]))[0]
        return angles, min(max(float((self._model.examples @ glimpse(crop)).max()), 0.0), 1.0)

    def estimate(self, image: Image, camera: Camera, regions: Sequence[Region]) -> list[Sighting | None]:
        """These methods cannot tell a face from anything else, so they take every region's word for it."""
        return [self._measure(image, camera, region) for region in regions]

    def glance(self, image: Image, camera: Camera, region: Region) -> Sighting | None:
        """Nor can they tell where a face has moved to, so the detector finds it again."""
        window = Region(region.x, region.y, _SEARCH * region.size)
        faces = self._finder.scan(image, [(NEAR, window)], [], lenient=True)
        if not faces:
            return None
        return self._measure(image, camera, min(faces, key=lambda face: np.hypot(face.x - region.x, face.y - region.y)))

    def _measure(self, image: Image, camera: Camera, region: Region) -> Sighting:
        crop, view = self.describer.crop(image, camera, region)
        angles, confidence = self.read(crop)
        pose = Pose(view.camera_from_view @ from_angles(angles), None, self._known)
        return Sighting(Head(pose, region.box, confidence), region._replace(roll_deg=0.0))

"""The camera: where a point lands in the image, and which ray a pixel sees."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from headwise.arrays import Floats

GUESSED_FOV_DEG = 60.0
"""Across the image's longer side: between a laptop's webcam and a phone's main camera."""


@dataclass(frozen=True)
class Camera:
    """Intrinsics in pixels, with pixel centres at whole numbers.

    ``distortion`` holds OpenCV's coefficients: k1, k2, p1, p2[, k3...] for ``radial``, k1 to k4 for ``fisheye``.
    """

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    model: Literal["pinhole", "radial", "fisheye"] = "pinhole"
    distortion: tuple[float, ...] = ()
    guessed: bool = False

    @classmethod
    def from_fov(cls, width: int, height: int, fov_deg: float) -> Camera:
        """A pinhole camera with this horizontal field of view."""
        focal = width / 2 / math.tan(math.radians(fov_deg) / 2)
        return cls(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)

    @classmethod
    def guess(cls, width: int, height: int) -> Camera:
        """The camera assumed when none is given."""
        focal = max(width, height) / 2 / math.tan(math.radians(GUESSED_FOV_DEG) / 2)
        return cls(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2, guessed=True)

    @property
    def matrix(self) -> Floats:
        """OpenCV's (3, 3) camera matrix."""
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1.0]])

    def project(self, points: Floats) -> Floats:
        """The pixels (n, 2) of points or rays (n, 3) in the camera frame."""
        if self.model == "radial":
            zero = np.zeros(3)
            pixels = cv2.projectPoints(np.array(points, float), zero, zero, self.matrix, np.array(self.distortion))[0]
            return np.asarray(pixels, float).reshape(-1, 2)
        if self.model == "fisheye":
            # OpenCV's own functions stop at 90 degrees from the axis, which a cabin's fisheye passes.
            aside = np.maximum(np.hypot(points[:, 0], points[:, 1]), 1e-12)
            plane = points[:, :2] * (self._fisheye_radius(np.arctan2(aside, points[:, 2])) / aside)[:, None]
        else:
            plane = points[:, :2] / points[:, 2:]
        return plane * np.array((self.fx, self.fy)) + np.array((self.cx, self.cy))

    def rays(self, pixels: Floats) -> Floats:
        """The unit rays (n, 3) that pixels (n, 2) see."""
        rays = np.ones((len(pixels), 3))
        rays[:, :2] = (pixels - np.array((self.cx, self.cy))) / np.array((self.fx, self.fy))
        if self.model == "radial":
            criteria = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-9)
            seen = np.array(rays[:, None, :2])
            rays[:, :2] = cv2.undistortPoints(seen, np.eye(3), np.array(self.distortion), criteria=criteria)[:, 0]
        elif self.model == "fisheye":
            radius = np.maximum(np.hypot(rays[:, 0], rays[:, 1]), 1e-12)
            angle = radius
            for _ in range(6):
                reached = self._fisheye_radius(angle)
                slope = np.maximum((self._fisheye_radius(angle + 1e-6) - reached) / 1e-6, 0.1)
                angle = np.clip(angle + (radius - reached) / slope, 0, 3)
            rays[:, :2] *= (np.sin(angle) / radius)[:, None]
            rays[:, 2] = np.cos(angle)
        unit: Floats = rays / np.sqrt((rays * rays).sum(axis=1, keepdims=True))
        return unit

    def _fisheye_radius(self, angle_rad: Floats) -> Floats:
        square, series = angle_rad * angle_rad, np.zeros_like(angle_rad)
        for coefficient in reversed(self.distortion):
            series = (series + coefficient) * square
        return angle_rad * (1 + series)

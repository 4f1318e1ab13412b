"""What a head looks like: enough to tell the people in one scene apart, and to notice a cut."""

from __future__ import annotations

import math

import cv2
import numpy as np

from headwise.arrays import Image
from headwise.geometry.camera import Camera
from headwise.imaging.crop import Region
from headwise.parts import Sighting

_GLIMPSE = 12
_SCENE = 16, 12


def glimpse(image: Image, region: Region) -> Image:
    """A few pixels of a face, upright: cheap enough for every frame."""
    turn, middle = math.radians(region.roll_deg), (_GLIMPSE - 1) / 2
    a, b = region.size / _GLIMPSE * math.cos(turn), region.size / _GLIMPSE * math.sin(turn)
    warp = np.array([[a, -b, region.x - (a - b) * middle], [b, a, region.y - (a + b) * middle]])
    return cv2.warpAffine(image, warp, (_GLIMPSE, _GLIMPSE), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)


def scene(image: Image) -> Image:
    """A few pixels of the whole frame."""
    return cv2.resize(image, _SCENE, interpolation=cv2.INTER_NEAREST_EXACT)


def change(before: Image, after: Image) -> float:
    """How far two glimpses or scenes differ, as a share of their brightness."""
    return cv2.norm(before, after, cv2.NORM_L1) / (cv2.norm(before, cv2.NORM_L1) + 8 * before.size)


class Look:
    def __init__(self, image: Image, camera: Camera, sighting: Sighting) -> None:
        pass


class Signature:
    def learn(self, look: Look) -> None:
        pass

    def distance(self, look: Look) -> float:
        return 0.0

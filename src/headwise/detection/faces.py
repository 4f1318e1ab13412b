"""Finding faces: cheap proposals at any roll, each confirmed on an upright crop."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from headwise.arrays import Image
from headwise.detection.blazeface import FAR, NEAR, BlazeFace, Proposal, Variant, cut_out, in_image
from headwise.detection.windows import Level, plan
from headwise.imaging.crop import Region

_PROPOSED = {NEAR: 0.35, FAR: 0.25}
_PLAUSIBLE = 0.55
_CONFIRMED = 0.72
_SURE = 0.85
"""A face that lies down or is upside down almost never scores this, so such a proposal needs no second look."""
_LEAST_SURE_PX = 22
"""In the detector's own pixels: a smaller face's size and roll are rough."""
_PORTRAIT = 0.2
"""A face this share of a photo's shorter side is the photo's subject."""
TINY_BESIDE_PX = 64
"""Faces under the usual limit are looked for only where no face is this large."""

Result = TypeVar("Result")


def same_face(a: Region, b: Region) -> bool:
    """Whether two regions are one face, or one is a part of the other."""
    small, large = sorted((a.size, b.size))
    return math.hypot(a.x - b.x, a.y - b.y) < (0.5 if small > 0.4 * large else 0.42) * large


class Found(NamedTuple, Generic[Result]):
    """A face's region, and what the caller made of it."""

    region: Region
    result: Result


class FaceFinder:
    """Keeps the detectors loaded between images. An instance serves one thread at a time."""

    def __init__(self) -> None:
        self.detector = cache(BlazeFace)

    def find(self, image: Image) -> list[Region]:
        """The faces in an RGB image, largest first."""
        return self.find_measured(image, lambda regions: [Found(region, region) for region in regions])

    def find_measured(
        self,
        image: Image,
        measure: Callable[[list[Region]], Iterable[Found[Result]]],
        most: int | None = None,
        known: Sequence[Region] = (),
        thorough: bool = True,
    ) -> list[Result]:
        """Search from large faces to small, until there are ``most``. The results come largest first.

        ``measure`` has the last word on each face, so that a false one neither hides a true one nor
        ends the search. ``known`` faces are passed over. Without ``thorough``, the smallest faces are
        found surely only if they are upright.
        """
        height, width = image.shape[:2]
        levels = plan(width, height)
        found: list[Found[Result]] = []
        taken = list(known)

        def search(level: Level) -> bool:
            """Whether the level adds a face."""
            before = len(found)
            if most is None or sum(face.region.size >= level.smallest_px for face in found) < most:
                for face in measure(self.scan(image, [(level.variant, w) for w in level.windows], taken)):
                    if not any(same_face(face.region, other) for other in taken):
                        found.append(face)
                        taken.append(face.region)
            return len(found) > before

        for level in levels.coarse:
            search(level)
        if not taken:
            search(levels.close_up)
        if not thorough:
            search(levels.quick)
        elif all(region.size < _PORTRAIT * min(width, height) for region in taken) or search(levels.quick):
            search(levels.fine)
        if all(region.size < TINY_BESIDE_PX for region in taken):
            search(levels.tiny)
        return [face.result for face in sorted(found, key=lambda face: -face.region.size)[:most]]

    def scan(self, image: Image, windows: Iterable[tuple[Variant, Region]], known: Sequence[Region]) -> list[Region]:
        """The confirmed faces in some windows, other than the ``known`` ones."""
        proposals = [
            (
                proposal,
                proposal.region.size / window.size * variant.side >= _LEAST_SURE_PX and _inside(proposal, window),
            )
            for variant, window in windows
            for proposal in self.detector(variant).scan(image, window, _PROPOSED[variant])
        ]
        height, width = image.shape[:2]
        faces: list[Region] = []
        refused: list[Region] = []
        for (region, score), clear in sorted(proposals, key=lambda entry: -entry[0].score):
            if not (0 <= region.x < width and 0 <= region.y < height):
                continue
            if any(same_face(region, other) for other in (*known, *faces)):
                continue
            if any(same_face(region, other) and 0.7 < region.size / other.size < 1.4 for other in refused):
                continue
            face = region if clear and score >= _SURE else self._confirm(image, region)
            if face is None:
                refused.append(region)
            elif not any(same_face(face, other) for other in (*known, *faces)):
                faces.append(face)
        return faces

    def _confirm(self, image: Image, region: Region) -> Region | None:
        turned = self._best_quarter_turn(image, region)
        if turned is None:
            return None
        if turned.score >= _SURE:
            return turned.region
        window = turned.region._replace(size=2.4 * turned.region.size)
        for face, _ in self.detector(NEAR).scan(image, window, _CONFIRMED):
            if same_face(face, turned.region) and 0.6 < face.size / turned.region.size < 1.6:
                return face
        return None

    def _best_quarter_turn(self, image: Image, region: Region) -> Proposal | None:
        """Show the detector one place four ways up, side by side in one input, and take the way it likes best."""
        detector = self.detector(NEAR)
        cell, window = detector.side // 2, Region(region.x, region.y, 1.8 * region.size)
        crop = cut_out(image, window, cell)
        mosaic = np.vstack([np.hstack([np.rot90(crop, 2 * row + column) for column in (0, 1)]) for row in (0, 1)])
        for face, score in detector.detect(mosaic, _PLAUSIBLE):
            column, row = int(face.x >= cell), int(face.y >= cell)
            in_cell = face._replace(x=face.x - column * cell, y=face.y - row * cell)
            if math.hypot(in_cell.x - cell / 2, in_cell.y - cell / 2) < cell / 3 and face.size < cell:
                return Proposal(in_image(in_cell, window._replace(roll_deg=90.0 * (2 * row + column)), cell), score)
        return None


def find_faces(image: Image) -> list[Region]:
    """The faces in one RGB image, largest first. For many images, keep a ``FaceFinder``."""
    return FaceFinder().find(image)


def _inside(proposal: Proposal, window: Region) -> bool:
    face = proposal.region
    return max(abs(face.x - window.x), abs(face.y - window.y)) + 0.4 * face.size < window.size / 2

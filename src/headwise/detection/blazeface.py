"""Google's two BlazeFace detectors, each run on one square window of an image."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from headwise.arrays import Floats, Image
from headwise.imaging.crop import Region, View
from headwise.runtimes import GoogleModel


class Proposal(NamedTuple):
    """A place that may hold a face, and the detector's score for it from 0 to 1."""

    region: Region
    score: float


class Variant(NamedTuple):
    """A model's file, its input's side, and its anchors as (cells a side, anchors a cell) for each layer."""

    file: str
    side: int
    layers: tuple[tuple[int, int], ...]


NEAR = Variant("face_detection_short_range.tflite", 128, ((16, 2), (8, 6)))
FAR = Variant("face_detection_full_range_sparse.tflite", 192, ((48, 1),))

_MOST_ANCHORS = 400


class BlazeFace:
    """One detector. An instance serves one thread at a time."""

    def __init__(self, variant: Variant) -> None:
        self._side = variant.side
        self._model = GoogleModel(variant.file)
        grids = [
            np.repeat((np.mgrid[:cells, :cells][::-1].reshape(2, -1).T + 0.5) * variant.side / cells - 0.5, count, 0)
            for cells, count in variant.layers
        ]
        self._anchors = np.concatenate(grids)

    def scan(self, image: Image, window: Region, least_score: float) -> list[Proposal]:
        """The faces in a window, best first. Those near the window's own roll are found most surely."""
        shrink, turn = window.size / self._side, math.radians(window.roll_deg)
        axes = shrink * np.array([[math.cos(turn), -math.sin(turn)], [math.sin(turn), math.cos(turn)]])
        image_from_crop = np.eye(3)
        image_from_crop[:2, :2] = axes
        image_from_crop[:2, 2] = np.array(window[:2]) - axes.sum(axis=1) * (self._side - 1) / 2
        pixels = View(np.eye(3), 1.0, self._side, image_from_crop, shrink).crop(image).astype(np.float32)
        pixels *= np.float32(2 / 255)
        pixels -= np.float32(1)
        offsets, logits = (output[0] for output in self._model(pixels))
        proposals = []
        for face, score in self._merge(offsets, logits[:, 0], least_score):
            x, y = (axes @ face[:2] + image_from_crop[:2, 2]).tolist()
            # From the mouth to between the eyes: unlike the line through both eyes, it is still long in profile.
            across, down = (face[10:12] - (face[4:6] + face[6:8]) / 2).tolist()
            roll_deg = (window.roll_deg + math.degrees(math.atan2(-across, down)) + 180) % 360 - 180
            proposals.append(Proposal(Region(x, y, float(face[2:4].max()) * shrink, roll_deg), score))
        return proposals

    def _merge(self, offsets: Floats, logits: Floats, least_score: float) -> list[tuple[Floats, float]]:
        """Average the anchors that agree. A face is a centre, a width and height, and six points, in crop pixels."""
        chosen = np.flatnonzero(logits > math.log(least_score / (1 - least_score)))
        chosen = chosen[np.argsort(-logits[chosen], kind="stable")[:_MOST_ANCHORS]]
        chosen = chosen[offsets[chosen, 2:4].min(axis=1) > 1]
        scores = 1 / (1 + np.exp(-logits[chosen].astype(float)))
        faces = offsets[chosen].reshape(-1, 8, 2) + self._anchors[chosen, None]
        faces[:, 1] = offsets[chosen, 2:4]
        faces = faces.reshape(-1, 16)
        merged = []
        while len(faces):
            ratio = faces[:, 2] / faces[0, 2]
            same = (np.hypot(*(faces[:, :2] - faces[0, :2]).T) < 0.45 * faces[0, 2]) & (ratio > 0.55) & (ratio < 1.8)
            weights = scores[same] ** 2
            merged.append((weights @ faces[same] / weights.sum(), float(scores[0])))
            faces, scores = faces[~same], scores[~same]
        return merged

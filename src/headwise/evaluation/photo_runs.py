"""Running methods on labelled photos, and choosing which reported head answers for each labelled face."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from headwise.arrays import Floats, Image
from headwise.datasets.labelled import LabelledSet
from headwise.errors import HeadwiseError
from headwise.evaluation.entrants import MethodEntrant
from headwise.geometry.camera import Camera
from headwise.media.photos import read_photo
from headwise.pipeline import PhotoEstimator


@dataclass(eq=False)
class Answers:
    """``rotations`` (n, 3, 3) are in the frame of the set's labels, and NaN for a face that was missed."""

    rotations: Floats
    seconds: float | None = None
    provenance: dict[str, Any] | None = None


def faces_by_photo(labelled: LabelledSet) -> dict[Path, list[int]]:
    """The indices of each photo's labelled faces."""
    faces = defaultdict(list)
    for index, file in enumerate(labelled.files):
        faces[file].append(index)
    return dict(faces)


def choose_head(labelled: LabelledSet, face: int, boxes: Floats) -> int | None:
    """Which of a photo's reported boxes (k, 4) is this face's. A NaN box is taken on trust, if it is alone."""
    if np.isnan(boxes).any() or not len(boxes):
        return 0 if len(boxes) == 1 else None
    centres, sizes = (boxes[:, :2] + boxes[:, 2:]) / 2, (boxes[:, 2:] - boxes[:, :2]).max(axis=1)
    box = labelled.boxes[face]
    if not np.isnan(box).any():
        point, reach = (box[:2] + box[2:]) / 2, np.full(len(boxes), (box[2:] - box[:2]).max() / 2)
    elif labelled.near is not None:
        point, reach = labelled.near[face], sizes
    else:
        return int(sizes.argmax())
    gaps = np.linalg.norm(centres - point, axis=1)
    nearest = int(gaps.argmin())
    return nearest if gaps[nearest] < reach[nearest] else None


def shrunk(image: Image, box: Floats, width_px: float) -> tuple[Image, Floats]:
    """The photo averaged down until a box (4,) is this wide, and each box edge's scale (4,). It is never enlarged."""
    size = np.array(image.shape[1::-1])
    width, height = np.maximum(np.round(size * min(1.0, width_px / (box[2] - box[0]))), 1).astype(int).tolist()
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA), np.tile((width, height) / size, 2)


def run_methods(
    labelled: LabelledSet,
    entrants: Sequence[MethodEntrant],
    *,
    given_boxes: bool = False,
    face_width_px: float | None = None,
    advance: Callable[[int], None] = lambda faces: None,
) -> list[Answers]:
    """Each method's answers, on one thread. They take turns at each photo, so that a busy machine slows them alike."""
    if (given_boxes or face_width_px) and (lacking := np.isnan(labelled.boxes).any(axis=1)).any():
        use = "--given-boxes" if given_boxes else "shrinking faces"
        raise HeadwiseError(f"{use} needs a box for every face, and {labelled.files[lacking.argmax()]} has none")
    runners = [_Runner(entrant, labelled) for entrant in entrants]
    for file, faces in faces_by_photo(labelled).items() if runners else ():
        photo = read_photo(file)
        views: list[tuple[list[int], Image, Floats]]
        if face_width_px is None:
            views = [(faces, photo, np.ones(4))]
        else:
            views = [([face], *shrunk(photo, labelled.boxes[face], face_width_px)) for face in faces]
        for in_view, image, scale in views:
            for runner in runners:
                runner.measure(in_view, image, scale, given_boxes)
        advance(len(faces))
    return [Answers(runner.rotations, runner.seconds, runner.provenance) for runner in runners]


class _Runner:
    def __init__(self, entrant: MethodEntrant, labelled: LabelledSet) -> None:
        self._entrant, self._labelled = entrant, labelled
        self._camera: Camera | None = None
        self._estimator: PhotoEstimator | None = None
        self.rotations = np.full((len(labelled), 3, 3), np.nan)
        self.seconds = 0.0
        self.provenance: dict[str, Any] | None = None

    def measure(self, faces: list[int], image: Image, scale: Floats, given_boxes: bool) -> None:
        labelled = self._labelled
        # Pixel centres are at whole numbers, so an image shrinks about the point half a pixel before the first.
        boxes = ((labelled.boxes[faces] + 0.5) * scale - 0.5).tolist() if given_boxes else None
        camera = None if labelled.cameras is None else labelled.cameras[faces[0]]
        if self._estimator is None or camera != self._camera:
            frame = "sightline" if camera is None else "camera"
            method, model = self._entrant.method, self._entrant.model
            self._estimator = PhotoEstimator(camera=camera, method=method, model=model, relative_to=frame, threads=1)
            self._camera, self.provenance = camera, self._estimator.provenance
            self._estimator(image, boxes)  # The first call loads and compiles, which is not the method's speed.
        start = time.perf_counter()
        heads = self._estimator(image, boxes)
        self.seconds += time.perf_counter() - start
        reported = (np.array([head.box for head in heads]).reshape(-1, 4) + 0.5) / scale - 0.5
        for face in faces:
            if (chosen := choose_head(labelled, face, reported)) is not None:
                self.rotations[face] = heads[chosen].pose.rotation

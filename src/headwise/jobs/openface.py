"""What OpenFace's ``FeatureExtraction -pose`` writes, under the same names."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from headwise.errors import HeadwiseError
from headwise.files import replacing
from headwise.geometry.camera import Camera


@dataclass(frozen=True)
class Extraction:
    """One input, which is a file, a folder of frames or a camera's index, and the files made from it."""

    source: Path | int
    folder: Path
    name: str

    @property
    def table(self) -> Path:
        return self.folder / f"{self.name}.csv"

    @property
    def overlay(self) -> Path:
        return self.folder / f"{self.name}.avi"

    def write_details(self, camera: Camera, tracked: bool) -> None:
        """The file in which OpenFace lists its input and outputs, and which scripts read or tidy away."""
        if isinstance(self.source, int):
            lines = ["Input:webcam"]
        else:
            lines = [f"Input:{self.source}", f"Input full path:{self.source.resolve()}"]
        lines += [f"Camera parameters:{camera.fx:g},{camera.fy:g},{camera.cx:g},{camera.cy:g}"]
        lines += [f"Output video:{self.overlay.name}"] * tracked + [f"Output csv:{self.table.name}"]
        kinds = "Gaze", "AUs", "Landmarks 2D", "Landmarks 3D", "Pose", "Shape parameters"
        lines += [f"{kind}: {kind == 'Pose':d}" for kind in kinds]
        with replacing(self.folder / f"{self.name}_of_details.txt") as draft:
            draft.write_text("\n".join(lines) + "\n", "utf-8", "backslashreplace")


def plan(sources: Sequence[Path | int], out_dir: Path | None, names: Sequence[Path]) -> list[Extraction]:
    """The first inputs take the ``names`` from -of, each of which may have folders and a suffix."""
    if len(names) > len(sources):
        raise HeadwiseError("there are more -of names than inputs")
    extractions: dict[str, Extraction] = {}
    for index, source in enumerate(sources):
        folder = out_dir or Path("processed")
        if index < len(names):
            name = names[index].stem
            if names[index].parent != Path():
                folder = (out_dir or Path()) / names[index].parent
        elif isinstance(source, int):
            name = time.strftime("webcam_%Y-%m-%d-%H-%M")
        else:
            name = source.resolve().name if source.is_dir() else source.stem
        extraction = Extraction(source, folder, name)
        first = extractions.setdefault(os.path.normpath(extraction.table).casefold(), extraction)
        if first is not extraction:
            raise HeadwiseError(f"{first.source} and {source} would both write {first.table}: give each an -of name")
    return list(extractions.values())


def camera_for(
    width: int, height: int, fx: float | None, fy: float | None, cx: float | None, cy: float | None
) -> Camera:
    """The given intrinsics, and OpenFace's guess for the others. One focal length stands for both.

    To OpenFace, -1 is a value that was not given.
    """
    fx, fy, cx, cy = (None if value == -1 else value for value in (fx, fy, cx, cy))
    guess = (500 * width / 640 + 500 * height / 480) / 2
    across, down = (next(f for f in (own, other, guess) if f is not None) for own, other in ((fx, fy), (fy, fx)))
    centre = width / 2 if cx is None else cx, height / 2 if cy is None else cy
    return Camera(width, height, across, down, *centre, guessed=fx is None and fy is None)

"""Photos measured into a table and overlays."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import Any

from headwise.errors import HeadwiseError
from headwise.files import naming, refuse_overwriting
from headwise.geometry.camera import Camera
from headwise.heads import Box
from headwise.media.drawing import draw_heads
from headwise.media.photos import write_photo
from headwise.pipeline import PhotoEstimator
from headwise.results.rows import LANDMARKS_COLUMN, PHOTO_COLUMNS, photo_rows
from headwise.results.writer import TableWriter


@dataclass
class PhotoSummary:
    photos: int = 0
    faces: int = 0
    failures: list[str] = field(default_factory=list)


def estimate_to_files(
    photos: Sequence[Path],
    output: Path | None,
    *,
    boxes: Mapping[Path, Sequence[Box]] | None = None,
    landmarks: bool = False,
    overlay: Path | None = None,
    glasses: bool = False,
    other_inputs: Iterable[Path | None] = (),
    advance: Callable[[], object] = lambda: None,
    report: Callable[[HeadwiseError], object] = lambda error: None,
    **settings: Any,
) -> PhotoSummary:
    """``settings`` are ``PhotoEstimator``'s. A photo that fails is passed to ``report`` and gets no row.

    With ``boxes``, no face is searched for, not even in a photo that has none.
    """
    relative_to = settings.get("relative_to", "camera")
    table = TableWriter(output, (*PHOTO_COLUMNS, LANDMARKS_COLUMN) if landmarks else PHOTO_COLUMNS)
    drawings = {} if overlay is None else overlay_paths(photos, overlay)
    refuse_overwriting([*table.paths, *drawings.values()], [*photos, *other_inputs])
    if overlay is not None:
        with naming(overlay, "cannot be made a folder"):
            overlay.mkdir(parents=True, exist_ok=True)
    summary = PhotoSummary()
    cameras: dict[Camera, None] = {}
    try:
        with table:
            estimator = PhotoEstimator(**settings)
            table.facts |= {**estimator.provenance, "relative_to": relative_to, "boxes_given": boxes is not None}
            table.facts |= {"failures": summary.failures, "camera": None, "other_cameras": []}
            for result in estimator.many((path, None if boxes is None else boxes.get(path, [])) for path in photos):
                if isinstance(result, HeadwiseError):
                    summary.failures.append(str(result))
                    report(result)
                else:
                    path, image, camera, heads = result
                    if not cameras:
                        table.facts["camera"] = asdict(camera)
                    elif camera not in cameras:
                        table.facts["other_cameras"].append(asdict(camera))
                    cameras[camera] = None
                    table.write(photo_rows(path, heads, landmarks=landmarks))
                    if drawings:
                        write_photo(drawings[path], draw_heads(image, heads, camera, relative_to, glasses))
                    summary.photos += 1
                    summary.faces += len(heads)
                advance()
    except HeadwiseError as error:
        raise table.explain(error) from error
    return summary


def overlay_paths(photos: Sequence[Path], folder: Path) -> dict[Path, Path]:
    """Mirror the photos' tree, so that equal names never collide. Formats other than JPEG and PNG gain ``.jpg``."""
    places = [Path(os.path.abspath(photo)) for photo in photos]  # noqa: PTH100 (resolve would follow links)
    levels = zip(*(place.parent.parts for place in places), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    paths = {}
    for photo, place in zip(photos, places, strict=True):
        *parents, name = place.parts[shared:]
        name += "" if place.suffix.lower() in (".jpg", ".jpeg", ".png") else ".jpg"
        paths[photo] = folder.joinpath(*(part.strip(":\\/") for part in parents), name)
    return paths

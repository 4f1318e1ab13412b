"""A source tracked into a table and an overlay."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from headwise.errors import HeadwiseError
from headwise.files import refuse_overwriting
from headwise.geometry.camera import Camera
from headwise.media.drawing import draw_heads
from headwise.media.sources import Source
from headwise.pipeline import track
from headwise.results.rows import TRACK_COLUMNS, frame_rows
from headwise.results.writer import TableWriter


@dataclass
class TrackSummary:
    frames: int = 0
    frames_measured: int = 0
    camera: Camera | None = None


def track_to_files(
    source: Source,
    output: Path | None,
    *,
    overlay: Path | None = None,
    other_inputs: Iterable[Path | None] = (),
    advance: Callable[[], object] = lambda: None,
    **settings: Any,
) -> TrackSummary:
    """``settings`` are ``headwise.track``'s. ``advance`` is called after each frame.

    If the run stops early, the error also says where its rows are.
    """
    relative_to = settings.get("relative_to", "camera")
    table, video, summary = TableWriter(output, TRACK_COLUMNS), None, TrackSummary()
    if overlay is not None:
        from headwise.media.video_writer import VideoWriter

        video = VideoWriter(overlay)
    refuse_overwriting(table.paths + (video.paths if video else []), [*source.files, *other_inputs])
    try:
        with table, video or nullcontext():
            run = track(source, keep_images=video is not None, **settings)
            for frame in run:
                if summary.camera is None:
                    summary.camera = frame.camera
                    table.facts |= {
                        "source": source.name,
                        **run.provenance,
                        "camera": asdict(frame.camera),
                        "relative_to": relative_to,
                        "causal": bool(settings.get("causal")) or source.live,
                        "max_heads": settings.get("max_heads"),
                        "assumed_fps": source.assumed_fps,
                    }
                table.write(frame_rows(frame))
                if video is not None and frame.image is not None:
                    video.write(draw_heads(frame.image, frame.heads, frame.camera, relative_to), frame.time_s)
                summary.frames += 1
                summary.frames_measured += any(head.status == "measured" for head in frame.heads)
                advance()
            table.facts["frames"] = summary.frames
    except HeadwiseError as error:
        raise table.explain(error) from error
    return summary

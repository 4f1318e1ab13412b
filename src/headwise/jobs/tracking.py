"""A source tracked into a table and an overlay."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from headwise.errors import HeadwiseError
from headwise.files import refuse_overwriting
from headwise.geometry.camera import Camera
from headwise.heads import Frame
from headwise.media.drawing import draw_heads
from headwise.media.sources import Source
from headwise.pipeline import track
from headwise.results.output import Layout, RunWriter
from headwise.results.reference import Reference
from headwise.tracking.selection import Selection


@dataclass
class TrackSummary:
    """``facts`` are the sidecar's. ``people`` counts each name's measured frames."""

    facts: dict[str, Any]
    frames: int = 0
    frames_measured: int = 0
    restarts: int = 0
    camera: Camera | None = None
    people: Counter[str] = field(default_factory=Counter)

    def add(self, frame: Frame) -> None:
        measured = [head.person for head in frame.heads if head.status == "measured"]
        self.camera = frame.camera
        self.frames += 1
        self.frames_measured += bool(measured)
        self.people.update({name: int(name in measured) for name in frame.people})


def table_writer(
    output: Path | None, reference: Reference | None = None, layout: Layout | None = None, **settings: Any
) -> RunWriter:
    """The writer for a run with these settings. Making it checks them, and touches nothing."""
    facts = {"relative_to": settings.get("relative_to", "camera")}
    names = list(Selection.of(*map(settings.get, ("start_s", "end_s", "people"))).people or ())
    return RunWriter(output, reference or Reference(), layout or Layout(), facts, names)


def track_to_files(
    source: Source,
    output: Path | None,
    *,
    reference: Reference | None = None,
    layout: Layout | None = None,
    overlay: Path | None = None,
    glasses: bool = False,
    save_head: Path | None = None,
    other_inputs: Iterable[Path | None] = (),
    watch: Callable[[Frame], object] = lambda frame: None,
    advance: Callable[[], object] = lambda: None,
    **settings: Any,
) -> TrackSummary:
    """``settings`` are ``headwise.track``'s. ``watch`` gets each frame as tracked, before it is written.

    If the run stops early, the error also says where its rows are.
    """
    table, video = table_writer(output, reference, layout, **settings), None
    summary, relative_to = TrackSummary(table.facts), table.facts["relative_to"]
    if overlay is not None:
        from headwise.media.video_writer import VideoWriter

        video = VideoWriter(overlay, fps=source.nominal_fps)
    if save_head is not None and (save_head.suffix.lower() != ".glb" or not save_head.absolute().parent.is_dir()):
        raise HeadwiseError(f"{save_head}: a head's file must end in .glb, and be in a folder that exists")
    refuse_overwriting([*table.paths, *(video.paths if video else []), save_head], [*source.files, *other_inputs])
    try:
        with table, video or nullcontext():
            run = track(source, keep_images=video is not None, keep_heads=save_head is not None, **settings)
            for frame in run:
                watch(frame)
                if not summary.frames:
                    table.facts |= run.facts
                table.write(frame)
                if video is not None and frame.image is not None:
                    video.write(draw_heads(frame.image, frame.heads, frame.camera, relative_to, glasses), frame.time_s)
                summary.add(frame)
                advance()
            table.facts["frames"] = summary.frames
            table.facts["restarts"] = summary.restarts = run.tracker.restarts
    except HeadwiseError as error:
        raise table.explain(error) from error
    finally:
        # A camera's run can only end by Ctrl-C, and its heads are wanted all the same.
        if save_head is not None and summary.frames_measured:
            run.save_heads(save_head)
    return summary

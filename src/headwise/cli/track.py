"""``headwise track``."""

from pathlib import Path
from typing import Any

import click

from headwise.cli import options
from headwise.cli.terminal import count, on_interrupt, progress, say


@click.command("track")
@click.argument("source")
@options.output
@options.measuring
@click.option("--causal", is_flag=True, help="Never look ahead, as if the source were live.")
@click.option("--overlay", type=options.PATH, metavar="VIDEO", help="Also write the video with the poses drawn on it.")
@click.option("--fps", type=float, metavar="RATE", help="The frame rate of a folder of frames. [default: 30]")
def command(source: str, output: Path | None, camera: Path | None, fps: float | None, **settings: Any) -> None:
    """Follow every head through a video.

    SOURCE is a video file, a folder of frames, a camera's index or a stream's URL.
    """
    from headwise.geometry.camera import GUESSED_FOV_DEG
    from headwise.media.sources import open_source

    calibration = options.load_camera(camera, settings["fov_deg"])
    with (
        open_source(source, fps=fps, threads=settings["threads"]) as frames,
        on_interrupt(frames.interrupt),
        progress(frames.frame_count, "frames", rows_on_stdout=output is None) as advance,
    ):
        from headwise.jobs.tracking import track_to_files  # Loads while the first frames decode.

        inputs = camera, settings["model"]
        summary = track_to_files(frames, output, camera=calibration, other_inputs=inputs, advance=advance, **settings)
    say(f"{count(summary.frames, 'frame')}, {summary.frames_measured:,} with a measured head")
    if summary.camera is not None and summary.camera.guessed:
        say(options.guess_note(GUESSED_FOV_DEG))
    if frames.assumed_fps is not None:
        say(f"assumed {frames.assumed_fps:g} frames a second; --fps gives the true rate")

"""What a user waits for: the ``track`` command's speed, its time to the first pose, and its memory."""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

HEADWISE = [sys.executable, "-m", "headwise"]
FPS = 30


class Cost(NamedTuple):
    seconds: float
    cpu_s: float
    peak_mb: float
    printed: str


def cost(parts: Sequence[object]) -> Cost:
    """Processor time includes the workers that it started. Peak memory is that of the largest process."""
    command = [str(part) for part in parts]
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        start, child = time.perf_counter(), subprocess.Popen(command, stdout=out, stderr=err)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        out.seek(0), err.seek(0)
        if child.returncode:
            sys.exit(f"{shlex.join(command)} failed: {err.read()}")
        peak_mb = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
        return Cost(seconds, usage.ru_utime + usage.ru_stime, peak_mb, out.read())


def first_pose_s(command: Sequence[object]) -> float:
    """Seconds from starting a command until the row after its header arrives."""
    start = time.perf_counter()
    with subprocess.Popen([str(part) for part in command], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
        assert child.stdout is not None
        child.stdout.readline()
        row, seconds = child.stdout.readline(), time.perf_counter() - start
        child.kill()
    if b"measured" not in row:
        sys.exit(f"the first row holds no pose: {row!r}")
    return seconds


def write_videos(clip: Path, minute: Path, ten_minutes: Path) -> None:
    """The clip played forward and backward for a minute, and that minute's packets ten times over."""
    import av

    with av.open(clip) as source:
        pictures = [frame.to_ndarray(format="rgb24") for frame in source.decode(video=0)]
    pictures += pictures[::-1]
    with av.open(minute, "w") as out:
        stream = out.add_stream("libx264", FPS, {"preset": "veryfast"})
        stream.cctx.height, stream.cctx.width = pictures[0].shape[:2]
        for index in range(60 * FPS):
            out.mux(stream.encode(av.VideoFrame.from_ndarray(pictures[index % len(pictures)], format="rgb24")))
        out.mux(stream.encode())
    with av.open(ten_minutes, "w") as out:
        for repeat in range(10):
            with av.open(minute) as source:
                copy = out.streams.video[0] if repeat else out.add_stream_from_template(source.streams.video[0])
                for packet in source.demux(video=0):
                    if packet.pts is not None and packet.dts is not None and packet.time_base is not None:
                        shift = round(60 * repeat / packet.time_base)
                        packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, copy
                        out.mux(packet)


def measure_video_command(clip: Path, work: Path, options: Sequence[str]) -> dict[str, float]:
    """The figures for long videos made from a clip of one head."""
    minute, ten_minutes = work / "minute.mp4", work / "ten-minutes.mp4"
    if not minute.exists():
        # In another process, because a child's peak memory starts from its parent's.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write_videos, clip, minute, ten_minutes).result()
    track = [*HEADWISE, "track", *options]
    cost([*track, clip, "-o", work / "poses.csv"])  # Fills the caches, as a user's first run does.
    seconds, _, peak_mb, _ = cost([*track, minute, "-o", work / "poses.csv"])
    return {
        "frames a second": 60 * FPS / seconds,
        "first pose, s": sorted(first_pose_s([*track, minute]) for _ in range(3))[1],
        "peak MB, 1 minute": peak_mb,
        "peak MB, 10 minutes": cost([*track, ten_minutes, "-o", work / "poses.csv"]).peak_mb,
    }

"""Video files and streams through PyAV, as a player would show them."""

from __future__ import annotations

import re
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition

from headwise.errors import HeadwiseError
from headwise.files import naming, require_content
from headwise.media.containers import has_lost_bytes, is_cut_short
from headwise.media.decoder import Decoder
from headwise.media.screen import Screen
from headwise.media.sources import Feed, Skipped, Start, Timed

MAX_FRAME_PIXELS = 8192 * 4608
_STREAM_TIMEOUT_S = 10.0
_TEXT_ART = ("ansi", "bintext", "xbin", "idf")  # FFmpeg plays text files as pictures of their text.


def open_file(path: Path, threads: int | None = None) -> Feed:
    """A local video. Whatever it refers to, as playlists do, no network address is opened."""
    require_content(path)
    with naming(path):
        try:
            # Absolute, or FFmpeg would take "10:30.mp4" to name a protocol.
            container = _open(str(path.absolute()), {"protocol_whitelist": "file"}, opener=_playlist_opener(path))
        except PermissionError:
            raise
        except av.FFmpegError as error:
            if is_cut_short(path, "mov"):
                raise HeadwiseError(
                    f"{path}: the video breaks off before its index, so none of it can be read"
                ) from error
            raise HeadwiseError(f"{path}: not a video, or too damaged to open") from error
    stream = _picture_stream(container, str(path), threads)
    frames = _frames(container, stream, str(path), path, start := Start())
    rate = float(stream.average_rate or stream.guessed_rate or 0) or None
    return Feed(str(path), frames, _frame_count(container, stream), (path,), nominal_fps=rate, start=start)


def open_url(url: str, threads: int | None = None) -> Feed:
    """A stream. Its name leaves out the password and the query, which would leak into messages and sidecars."""
    name = re.sub(r"(?<=://)[^/]*@|\?.*", "", url)
    try:
        container = _open(url, {}, _STREAM_TIMEOUT_S)
    except av.FFmpegError as error:
        cause = "no answer" if isinstance(error, av.ExitError) else error.strerror
        raise HeadwiseError(f"{name}: cannot be opened: {cause}") from None
    stream = _picture_stream(container, name, threads)
    frames = _frames(container, stream, name, None, start := Start())
    return Feed(name, frames, _frame_count(container, stream), live=container.duration is None, start=start)


def _open(
    location: str, options: dict[str, str], timeout_s: float | None = None, opener: Callable[..., Any] | None = None
) -> InputContainer:
    # Opening decodes a frame or two, so the limit must hold already.
    options = options | {"max_pixels": str(MAX_FRAME_PIXELS)}
    return av.open(location, "r", options=options, timeout=timeout_s, io_open=opener)


def _playlist_opener(path: Path) -> Callable[..., Any] | None:
    """Keeps a playlist to its own drive. On Windows a mere path, beginning with two slashes, names another machine."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        if file.read(7) != b"#EXTM3U":
            return None

    def open_part(name: str, *_: object) -> Any:
        if "://" in name or Path(name).anchor != path.absolute().anchor:
            raise HeadwiseError(f"{path}: this playlist names another machine, which a local file may not")
        return Path(name).open("rb")

    return open_part


def _picture_stream(container: InputContainer, name: str, threads: int | None) -> av.VideoStream:
    pictures = [s for s in container.streams.video if s.cctx and not s.disposition & Disposition.attached_pic]
    stream = max(pictures, key=lambda s: s.cctx.width * s.cctx.height, default=None)
    if stream is None or stream.cctx.name in _TEXT_ART:
        fault = "has sound only, and no picture" if container.streams.audio else "not a video"
    elif (pixels := stream.cctx.width * stream.cctx.height) > MAX_FRAME_PIXELS:
        fault = f"its frames are over the limit of {MAX_FRAME_PIXELS // 10**6} megapixels"
    else:
        stream.cctx.options = {"max_pixels": str(MAX_FRAME_PIXELS)}
        # One thread outruns the tracker on small frames. More would add delay to a live stream.
        small = pixels <= 1280 * 720 or container.duration is None
        stream.cctx.thread_type, stream.cctx.thread_count = "AUTO", 1 if small else threads or 0
        return stream
    container.close()
    raise HeadwiseError(f"{name}: {fault}")


def _frame_count(container: InputContainer, stream: av.VideoStream) -> int | None:
    if stream.frames or not (container.duration and stream.average_rate):
        return stream.frames or None
    return round(container.duration / av.time_base * float(stream.average_rate)) or None


def _frames(
    container: InputContainer, stream: av.VideoStream, name: str, path: Path | None, start: Start
) -> Generator[Timed | Skipped, None, None]:
    with container:
        decoder, clock, screen = Decoder(container, stream), _Clock(container, stream), None
        for frame in decoder:
            time_s = clock.time_s(frame)
            if screen is not None and time_s < start.time_s:
                decoder.jump(start.time_s - time_s)
                yield Skipped(time_s, decoder.frames)
                continue
            if start.time_s > 0:
                yield Skipped(time_s, decoder.frames - 1)
            screen = screen or Screen(stream, frame)
            yield time_s, screen.show(frame)
        if not decoder.frames:
            limit = f"{MAX_FRAME_PIXELS // 10**6} megapixels"
            raise HeadwiseError(f"{name}: no frame can be decoded: it is damaged, or over the limit of {limit}")
        every_frame_came = 0 < stream.frames <= decoder.frames and container.format.name != "gif"
        with naming(name):
            cut = path is not None and not every_frame_came and is_cut_short(path, container.format.name)
        if cut or decoder.broke_off:
            raise HeadwiseError(f"{name}: the video breaks off after {decoder.frames} frames, at {clock.last_s:.2f} s")
        if decoder.damaged and container.duration is not None:
            raise HeadwiseError(f"{name}: the video is damaged: {decoder.damaged} of its frames could not be decoded")
        with naming(name):
            if path is not None and has_lost_bytes(path, container.format.name):
                raise HeadwiseError(f"{name}: the video is damaged: a stretch of it is lost, with any frames in it")


class _Clock:
    """The container's times from the first frame, made to rise where they are missing or start again."""

    def __init__(self, container: InputContainer, stream: av.VideoStream) -> None:
        self._tick_s = float(stream.time_base)
        self._step_s = 1 / float(stream.guessed_rate or stream.average_rate or 30)
        # These store the order of decoding only, so the presentation times that FFmpeg invents can be shuffled.
        self._decoding_times = container.format.name in ("avi", "asf") and stream.cctx.has_b_frames
        self._origin_s: float | None = None
        self.last_s = -self._step_s

    def time_s(self, frame: av.VideoFrame) -> float:
        ticks = frame.dts if self._decoding_times else frame.pts
        expected_s = self.last_s + self._step_s
        if ticks is None:
            self.last_s = expected_s
            return expected_s
        stamp_s = ticks * self._tick_s
        if self._origin_s is None or stamp_s - self._origin_s < self.last_s - 2 * self._step_s:
            self._origin_s = stamp_s - expected_s
        self.last_s = max(stamp_s - self._origin_s, self.last_s + min(1e-4, self._step_s))
        return self.last_s

"""Video files and streams through PyAV, as a player would show them."""

from __future__ import annotations

import re
from collections.abc import Generator, Iterator
from pathlib import Path

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.reformatter import VideoReformatter

from headwise.arrays import Image
from headwise.errors import HeadwiseError
from headwise.files import naming, require_content
from headwise.media.sources import Feed, Timed
from headwise.media.video_length import is_cut_short

MAX_FRAME_PIXELS = 8192 * 4608
_STREAM_TIMEOUT_S = 10.0
_TEXT_ART = ("ansi", "bintext", "xbin", "idf")  # FFmpeg plays text files as pictures of their text.


def open_file(path: Path, threads: int | None = None) -> Feed:
    """A local video. Whatever it refers to, as playlists do, no network address is opened."""
    require_content(path)
    with naming(path):
        try:
            # Absolute, or FFmpeg would take "10:30.mp4" to name a protocol.
            container = _open(str(path.absolute()), {"protocol_whitelist": "file"})
        except PermissionError:
            raise
        except av.FFmpegError as error:
            if is_cut_short(path, "mov"):
                raise HeadwiseError(
                    f"{path}: the video breaks off before its index, so none of it can be read"
                ) from error
            raise HeadwiseError(f"{path}: not a video, or too damaged to open") from error
    stream = _picture_stream(container, str(path), threads)
    frames = _frames(container, stream, str(path), path)
    rate = float(stream.average_rate or stream.guessed_rate or 0) or None
    return Feed(str(path), frames, _frame_count(container, stream), (path,), nominal_fps=rate)


def open_url(url: str, threads: int | None = None) -> Feed:
    """A stream. Its name leaves out the password and the query, which would leak into messages and sidecars."""
    name = re.sub(r"(?<=://)[^/]*@|\?.*", "", url)
    try:
        container = _open(url, {}, _STREAM_TIMEOUT_S)
    except av.FFmpegError as error:
        cause = "no answer" if isinstance(error, av.ExitError) else error.strerror
        raise HeadwiseError(f"{name}: cannot be opened: {cause}") from None
    stream = _picture_stream(container, name, threads)
    frames = _frames(container, stream, name, None)
    return Feed(name, frames, _frame_count(container, stream), live=container.duration is None)


def _open(location: str, options: dict[str, str], timeout_s: float | None = None) -> InputContainer:
    # Opening decodes a frame or two, so the limit must hold already.
    return av.open(location, "r", options=options | {"max_pixels": str(MAX_FRAME_PIXELS)}, timeout=timeout_s)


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
    container: InputContainer, stream: av.VideoStream, name: str, path: Path | None
) -> Generator[Timed, None, None]:
    with container:
        decoder, clock, screen = _Decoder(container, stream), _Clock(container, stream), None
        for frame in decoder:
            screen = screen or _Screen(stream, frame)
            yield clock.time_s(frame), screen.show(frame)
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


class _Decoder:
    """Gives every frame that can be decoded, and counts those that cannot."""

    def __init__(self, container: InputContainer, stream: av.VideoStream) -> None:
        self._container, self._stream = container, stream
        self.frames = self.damaged = 0
        self.broke_off = False
        self._packets, self._end_ticks = 0, 0

    def __iter__(self) -> Iterator[av.VideoFrame]:
        # Elsewhere the flag means a packet that the file ends inside. Here joining two whole files sets it.
        trust_flag = self._container.format.name != "mpegts"
        # FFmpeg passes over damage in an AVI without a word, and numbers the later frames too low.
        indexed = len(self._stream.index_entries) if self._container.format.name == "avi" else 0
        try:
            for packet in self._container.demux(self._stream):
                if packet.size:
                    self._packets += 1
                    self._end_ticks = max(self._end_ticks, (packet.pts or 0) + (packet.duration or 0))
                    self.broke_off = trust_flag and packet.is_corrupt
                    self.damaged += self.broke_off
                    if not self.broke_off:
                        yield from self._decode(packet)
        except av.FFmpegError:
            self.broke_off = True
        yield from self._decode(None)
        self.damaged += max(indexed - self._packets, 0)
        self.broke_off |= self._end_ticks * float(self._stream.time_base) < self._tagged_end_s() - 0.5

    def _tagged_end_s(self) -> float:
        """Where Matroska says that the picture ends, or 0. Damage can make FFmpeg stop short of it."""
        tag = re.fullmatch(r"(\d+):(\d+):(\d+\.\d+)", self._stream.metadata.get("DURATION", ""))
        if tag is None or not self._container.format.name.startswith("matroska") or not self._container.duration:
            return 0.0
        tagged_s = 3600 * int(tag[1]) + 60 * int(tag[2]) + float(tag[3])
        # A tag longer than the whole file was copied from the file that this one was trimmed from.
        return tagged_s if tagged_s < self._container.duration / av.time_base + 0.01 else 0.0

    def _decode(self, packet: av.Packet[av.VideoStream] | None) -> Iterator[av.VideoFrame]:
        try:
            frames = self._stream.decode(packet)
        except av.FFmpegError:
            self.damaged += self.frames > 0  # A recording may well begin between key frames.
            return
        self.frames += len(frames)
        yield from frames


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


class _Screen:
    """Turns decoded frames into upright RGB with square pixels."""

    def __init__(self, stream: av.VideoStream, first: av.VideoFrame) -> None:
        self._reformatter = VideoReformatter()
        self._pixel_aspect = min(max(float(stream.sample_aspect_ratio or 1), 0.25), 4.0)
        # The matrix, unlike ``frame.rotation``, also tells of the mirroring that front cameras ask for.
        matrix = first.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = (1, 0, 0, 0, 1) if matrix is None else np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        self._transposed = abs(b) > abs(a)
        across, down = (c, b) if self._transposed else (a, d)
        self._flip = {(True, False): 1, (False, True): 0, (True, True): -1}.get((across < 0, down < 0))

    def show(self, frame: av.VideoFrame) -> Image:
        width = max(round(frame.width * self._pixel_aspect), 1)
        converted = self._reformatter.reformat(frame, width, frame.height, "rgb24", threads=1)
        image: Image = np.ascontiguousarray(converted.to_ndarray())
        if frame.interlaced_frame and frame.height > 2:
            # The two fields are two moments. Keep one, or a moving face has combed edges.
            image = image.copy()
            image[1:-1:2] = cv2.addWeighted(image[:-2:2], 0.5, image[2::2], 0.5, 0)
        if self._transposed:
            image = cv2.transpose(image)
        return image if self._flip is None else cv2.flip(image, self._flip)

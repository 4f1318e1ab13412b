"""A stream's packets decoded into frames, with an account of those that were lost or passed over."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterator
from typing import TypeAlias

import av
from av.container import InputContainer
from av.frame import DecodeError

Packet: TypeAlias = "av.Packet[av.VideoStream]"

_COUNTABLE_CODECS = {"h264", "hevc", "libdav1d", "vp9", "mjpeg", "prores", "ffv1", "dnxhd", "rawvideo"}
"""Each of their packets is one frame, unless the video is interlaced."""
_MOST_HELD_BYTES = 64 << 20
_MOST_IN_FLIGHT = 128
_PATCHED = DecodeError.concealment_active | DecodeError.invalid_bitstream | DecodeError.decode_slices


class Decoder:
    """Gives every frame that can be decoded, and counts those that cannot.

    ``frames`` counts those given and those jumped over, so the latest one's number is one less.
    """

    def __init__(self, container: InputContainer, stream: av.VideoStream) -> None:
        self._container, self._stream = container, stream
        self._format = container.format.name.split(",")[0]
        self.frames = self.damaged = 0
        self.broke_off = False
        self._packets, self._end_ticks = 0, 0
        self._stamps: deque[int] = deque(maxlen=_MOST_IN_FLIGHT)
        self._latest: av.VideoFrame | None = None
        self._wanted_s: float | None = None
        self._landing: int | None = None
        self._may_jump = stream.cctx.name in _COUNTABLE_CODECS and (
            self._format in ("mov", "matroska") or (self._format == "avi" and not stream.cctx.has_b_frames)
        )

    def jump(self, seconds: float) -> None:
        """Leave out what it can of this much video after the latest frame. Only the first request counts."""
        if self._may_jump:
            self._wanted_s, self._may_jump = seconds, False

    def __iter__(self) -> Iterator[av.VideoFrame]:
        # FFmpeg passes over damage in an AVI without a word, and numbers the later frames too low.
        indexed = len(self._stream.index_entries) if self._format == "avi" else 0
        packets = self._demux()
        for packet in packets:
            yield from self._decode(packet)
            if self._wanted_s is not None:
                for held in self._pass_over(packets, self._wanted_s):
                    yield from self._decode(held)
                self._wanted_s = None
        yield from self._decode(None)
        self.damaged += max(indexed - self._packets, 0)
        self.broke_off |= self._end_ticks * float(self._stream.time_base) < self._tagged_end_s() - 0.5

    def _demux(self) -> Iterator[Packet]:
        # Elsewhere the flag means a packet that the file ends inside. Here joining two whole files sets it.
        trust_flag = self._format != "mpegts"
        try:
            for packet in self._container.demux(self._stream):
                if packet.size:
                    self._packets += 1
                    self._end_ticks = max(self._end_ticks, (packet.pts or 0) + (packet.duration or 0))
                    self.broke_off = trust_flag and packet.is_corrupt
                    self.damaged += self.broke_off
                    if packet.pts is not None and not packet.is_discard:
                        self._stamps.append(packet.pts)
                    if not self.broke_off:
                        yield packet
        except av.FFmpegError:
            self.broke_off = True

    def _pass_over(self, packets: Iterator[Packet], seconds: float) -> list[Packet]:
        """Read on without decoding, and give the packets to resume with. Seeking would lose the frames' numbers.

        They begin at the last key frame but one, since a picture may take from one to the next to become whole.
        """
        if self._latest is None or self._latest.pts is None or self._latest.interlaced_frame:
            return []
        self._stamps = deque(self._stamps)
        wanted = self._latest.pts + seconds / float(self._stream.time_base)
        earlier: list[Packet] = []
        later: list[Packet] = []
        held_bytes, keys = 0, 0
        for packet in packets:
            if packet.pts is None or packet.pts > wanted or held_bytes > _MOST_HELD_BYTES:
                later.append(packet)
                break
            if packet.is_keyframe and (keys := keys + 1) > 1:
                earlier, later, held_bytes = later, [], 0
                self._landing = earlier[0].pts
            elif packet.is_keyframe:
                earlier, later = later, []
            later.append(packet)
            held_bytes += packet.size
        if self._landing is not None:
            self._stream.cctx.flush_buffers()
        else:
            self._stamps = deque(self._stamps, _MOST_IN_FLIGHT)
        return earlier + later

    def _decode(self, packet: Packet | None) -> Iterator[av.VideoFrame]:
        try:
            frames = self._stream.decode(packet)
        except av.FFmpegError:
            self.damaged += self.frames > 0 and self._landing is None  # A recording may well begin between key frames.
            return
        for frame in frames:
            if self._landing is not None:
                if frame.pts is None or frame.pts < self._landing:
                    continue
                after = self._latest.pts or 0 if self._latest else 0
                self.frames += sum(after < stamp < frame.pts for stamp in self._stamps)
                self._stamps, self._landing = deque(maxlen=_MOST_IN_FLIGHT), None
            self.damaged += bool(self.frames and frame.decode_error_flags & _PATCHED)
            self.frames += 1
            self._latest = frame
            yield frame

    def _tagged_end_s(self) -> float:
        """Where Matroska says that the picture ends, or 0. Damage can make FFmpeg stop short of it."""
        tag = re.fullmatch(r"(\d+):(\d+):(\d+\.\d+)", self._stream.metadata.get("DURATION", ""))
        if tag is None or self._format != "matroska" or not self._container.duration:
            return 0.0
        tagged_s = 3600 * int(tag[1]) + 60 * int(tag[2]) + float(tag[3])
        # A tag longer than the whole file was copied from the file that this one was trimmed from.
        return tagged_s if tagged_s < self._container.duration / av.time_base + 0.01 else 0.0

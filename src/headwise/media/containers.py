"""Whether a video file is as long as its header says, and whole in between.

FFmpeg takes most cut files for short ones, and durations cannot tell them apart: whole files
have sound that outlasts the picture, edit lists and long last frames. Lengths in bytes can.
Nor does it tell when it passes over damage, and gaps in time cannot: recorders drop frames too.
"""

import os
import re
from functools import partial
from pathlib import Path
from typing import BinaryIO

_ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_ASF_DATA = bytes.fromhex("3626b2758e66cf11a6d900aa0062ce6c")
_MATROSKA_SEGMENT = bytes.fromhex("18538067")
_MATROSKA_CLUSTER = bytes.fromhex("1f43b675")
_IN_CLUSTER = re.compile(rb"[\xa0\xa3\xa7\xab\xaf\xbf\xe7\xec]|\x58\x54")
_IN_SEGMENT = re.compile(
    rb"\x1f\x43\xb6\x75|\x11\x4d\x9b\x74|\x15\x49\xa9\x66|\x16\x54\xae\x6b|\x1c\x53\xbb\x6b"
    rb"|\x19\x41\xa4\x69|\x10\x43\xa7\x70|\x12\x54\xc3\x67|\x1a\x45\xdf\xa3|\x18\x53\x80\x67"
)
"""With the above, every element that the format allows at these levels."""


def is_cut_short(path: Path, container_format: str) -> bool:
    """``container_format`` is FFmpeg's name for it. False where the format or the file declares no length."""
    declared_length = {"avi": _avi, "mov": _mp4, "matroska": _matroska, "asf": _asf, "gif": _gif}.get(
        container_format.split(",")[0]
    )
    if declared_length is None or not path.is_file():
        return False
    with path.open("rb") as file:
        return declared_length(file) > path.stat().st_size


def has_lost_bytes(path: Path, container_format: str) -> bool:
    """Whether the chain of a file's parts breaks before its end. False where FFmpeg tells of that itself."""
    breaks = {
        "matroska": _matroska_breaks,
        "asf": _asf_breaks,
        "gif": _gif_breaks,
        "mpegts": _transport_stream_breaks,
        "flv": _flv_breaks,
    }.get(container_format.split(",")[0])
    if breaks is None or not path.is_file():
        return False
    with path.open("rb") as file:
        return breaks(file)


def _avi(file: BinaryIO) -> int:
    end = 0
    while (header := file.read(8))[:4] == b"RIFF":  # Past a gigabyte there are several.
        length = int.from_bytes(header[4:], "little")
        if length == 0xFFFFFFFF:  # Written to a pipe.
            return 0
        end = file.tell() + length
        file.seek(end + end % 2)
    return end


def _mp4(file: BinaryIO) -> int:
    start = end = 0
    while len(header := file.read(16)) == 16:
        length = int.from_bytes(header[:4])
        length = int.from_bytes(header[8:]) if length == 1 else length
        if not 8 <= length < 2**42:
            break
        start += length
        if header[4:8] in (b"mdat", b"moof"):  # Phones append data of their own that is no box.
            end = start
        file.seek(start)
    return end


def _matroska(file: BinaryIO) -> int:
    head = file.read(256)
    start = head.find(_MATROSKA_SEGMENT) + 4
    if not 4 <= start < len(head):
        return 0
    width, length = _ebml_length(head[start:])
    return 0 if length is None else start + width + length


def _ebml_length(content: bytes) -> tuple[int, int | None]:
    """The bytes that a length takes, and its value."""
    width = 9 - content[0].bit_length()
    unknown = (1 << 7 * width) - 1  # What browsers write, as they record without going back.
    length = int.from_bytes(content[:width]) & unknown
    return width, None if length == unknown else length


def _matroska_breaks(file: BinaryIO) -> bool:
    declared, at = _matroska(file), 0
    end = declared or file.seek(0, os.SEEK_END)
    while at < end - 16:
        file.seek(at)
        head = file.read(16)
        if len(head) < 16:
            break
        if (name := _IN_CLUSTER.match(head) or _IN_SEGMENT.match(head)) is None:
            # In a file of no declared length this may be a recorder's padding, unless more video follows.
            return bool(declared) or _holds(file, _MATROSKA_CLUSTER)
        width, length = _ebml_length(head[name.end() :])
        entered = name[0] in (_MATROSKA_SEGMENT, _MATROSKA_CLUSTER)
        at += name.end() + width + (0 if entered else length or 0)
    return False


def _holds(file: BinaryIO, mark: bytes) -> bool:
    return any(mark in block for block in iter(partial(file.read, 1 << 20), b""))


def _asf(file: BinaryIO) -> int:
    _, _, properties = file.read(1 << 16).partition(_ASF_FILE_PROPERTIES)
    broadcast = len(properties) < 76 or properties[72] & 1
    return 0 if broadcast else int.from_bytes(properties[24:32], "little")


def _asf_breaks(file: BinaryIO) -> bool:
    """Its packets have one size, and all begin with the same byte if they have error correction data."""
    head = file.read(1 << 16)
    _, _, properties = head.partition(_ASF_FILE_PROPERTIES)
    count, size = int.from_bytes(properties[40:48], "little"), int.from_bytes(properties[76:80], "little")
    start = int.from_bytes(head[16:24], "little")
    end = file.seek(0, os.SEEK_END)
    file.seek(min(start, end))
    data = file.read(53)
    if size < 53 or data[:16] != _ASF_DATA or data[50:] != b"\x82\0\0":
        return False
    return any(file.seek(at) and file.read(1) != b"\x82" for at in range(start + 50, end, size)[:count])


def _transport_stream_breaks(file: BinaryIO) -> bool:
    """Its packets begin with G. Dashboard cameras pad the file's end, so only a break that heals counts."""
    head = file.read(192 * 8)
    for start, size in ((0, 188), (4, 192)):
        if head[start::size].startswith(b"G" * 8):
            file.seek(start)
            marks = b"".join(block[::size] for block in iter(partial(file.read, size * 8192), b""))
            return b"G" * 8 in marks.lstrip(b"G")
    return False


def _flv_breaks(file: BinaryIO) -> bool:
    """A tag gives its kind and its length, and has a stream's number that is always 0."""
    file.seek(int.from_bytes(file.read(9)[5:]) + 4)
    while len(header := file.read(11)) == 11:
        file.seek(int.from_bytes(header[1:4]) + 4, os.SEEK_CUR)
        if header[0] & 0x1F not in (8, 9, 15, 18) or header[8:] != bytes(3):
            return True
    return False


def _gif_breaks(file: BinaryIO) -> bool:
    def skip_palette(flags: bytes) -> None:
        file.seek(6 << (flags[0] & 7) if flags and flags[0] & 0x80 else 0, os.SEEK_CUR)

    skip_palette(file.read(13)[10:])
    while (kind := file.read(1)) in (b"!", b","):
        if kind == b",":
            skip_palette(file.read(9)[8:])
        file.read(1)
        while (length := file.read(1)) not in (b"", b"\0"):
            file.seek(length[0], os.SEEK_CUR)
    return _holds(file, b"\0!\xf9\4") if kind == b";" else kind != b""


def _gif(file: BinaryIO) -> int:
    length = file.seek(0, os.SEEK_END)
    file.seek(max(length - 16, 0))
    return length if b"\0;" in file.read() else length + 1

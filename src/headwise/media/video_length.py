"""Whether a video file is as long as its header says.

FFmpeg takes most cut files for short ones, and durations cannot tell them apart: whole files
have sound that outlasts the picture, edit lists and long last frames. Lengths in bytes can.
"""

import os
from pathlib import Path
from typing import BinaryIO

_ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_MATROSKA_SEGMENT = bytes.fromhex("18538067")


def is_cut_short(path: Path, container_format: str) -> bool:
    """``container_format`` is FFmpeg's name for it. False where the format or the file declares no length."""
    declared_length = {"avi": _avi, "mov": _mp4, "matroska": _matroska, "asf": _asf, "gif": _gif}.get(
        container_format.split(",")[0]
    )
    if declared_length is None or not path.is_file():
        return False
    with path.open("rb") as file:
        return declared_length(file) > path.stat().st_size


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
    width = 9 - head[start].bit_length()
    unknown = (1 << 7 * width) - 1  # What browsers write, as they record without going back.
    length = int.from_bytes(head[start : start + width]) & unknown
    return 0 if length == unknown else start + width + length


def _asf(file: BinaryIO) -> int:
    _, _, properties = file.read(1 << 16).partition(_ASF_FILE_PROPERTIES)
    broadcast = len(properties) < 76 or properties[72] & 1
    return 0 if broadcast else int.from_bytes(properties[24:32], "little")


def _gif(file: BinaryIO) -> int:
    length = file.seek(0, os.SEEK_END)
    file.seek(max(length - 16, 0))
    return length if b"\0;" in file.read() else length + 1

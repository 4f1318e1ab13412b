"""The columns of pose tables, and heads as rows of them."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from headwise.heads import Frame, Head

Row: TypeAlias = list[Any]
"""One value for each column. None is a value that was not measured."""


class Column(NamedTuple):
    """``kind`` is int, float, str, or list for points (n, 2), which only JSON Lines can hold."""

    name: str
    kind: type = float
    decimals: int = 0


def _floats(decimals: int, *names: str) -> list[Column]:
    return [Column(name, float, decimals) for name in names]


_HEAD_COLUMNS = (
    Column("status", str),
    *_floats(3, "confidence", "yaw_deg", "pitch_deg", "roll_deg"),
    *_floats(2, "x_mm", "y_mm", "z_mm"),
    *_floats(6, "qx", "qy", "qz", "qw"),
    *_floats(2, "rotation_sd_deg", "box_left", "box_top", "box_right", "box_bottom"),
)
TRACK_COLUMNS = (Column("frame", int), Column("time_s", float, 6), Column("track_id", int), *_HEAD_COLUMNS)
PHOTO_COLUMNS = (Column("file", str), Column("face", int), *_HEAD_COLUMNS)
LANDMARKS_COLUMN = Column("landmarks", list, 2)

_ABSENT = ["absent"] + [None] * (len(_HEAD_COLUMNS) - 1)


def _head_values(head: Head) -> Row:
    pose = head.pose
    position = (None,) * 3 if pose.position_mm is None else pose.position_mm.tolist()
    angles = pose.yaw_deg, pose.pitch_deg, pose.roll_deg
    return [
        head.status,
        head.confidence,
        *angles,
        *position,
        *pose.quaternion.tolist(),
        head.rotation_sd_deg,
        *head.box,
    ]


def frame_rows(frame: Frame) -> list[Row]:
    """Rows of TRACK_COLUMNS: one for each head, or one that says ``absent``."""
    rows = [[frame.index, frame.time_s, head.track_id, *_head_values(head)] for head in frame.heads]
    return rows or [[frame.index, frame.time_s, None, *_ABSENT]]


def photo_rows(path: Path, heads: list[Head], *, landmarks: bool = False) -> list[Row]:
    """Rows of PHOTO_COLUMNS, and of LANDMARKS_COLUMN if asked: one for each head, or one that says ``absent``."""
    name = path_cell(path)
    if not heads:
        return [[name, None, *_ABSENT] + [None] * landmarks]
    return [[name, face, *_head_values(head)] + [head.landmarks] * landmarks for face, head in enumerate(heads)]


def path_cell(path: Path) -> str:
    """A path that no spreadsheet takes for a formula, and that still names the file."""
    text = path.as_posix().encode("utf-8", "backslashreplace").decode()
    return "./" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text

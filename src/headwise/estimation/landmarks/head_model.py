"""The average head, as Face Mesh's points in the head frame."""

from __future__ import annotations

import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from headwise.arrays import Floats
from headwise.errors import HeadwiseError

FORMAT_VERSION = 1
POINTS = 468


@dataclass(frozen=True, eq=False)
class HeadModel:
    """``points_mm`` are (468, 3). ``weights`` (468,) are large where faces are alike and rigid."""

    points_mm: Floats
    weights: Floats

    def save(self, path: Path) -> None:
        with path.open("wb") as file:
            arrays = self.points_mm.astype(np.float32), self.weights.astype(np.float32)
            np.savez(file, format_version=FORMAT_VERSION, points_mm=arrays[0], weights=arrays[1])

    @classmethod
    def load(cls, path: Path) -> HeadModel:
        refusal = HeadwiseError(f"{path}: not a head model written by `headwise train landmarks`")
        try:
            with np.load(path, allow_pickle=False) as file:
                version = int(file["format_version"])
                if version > FORMAT_VERSION:
                    raise HeadwiseError(f"{path}: written by a later headwise (format {version}); upgrade to read it")
                points_mm, weights = file["points_mm"].astype(float), file["weights"].astype(float)
        except OSError as error:
            raise HeadwiseError(f"{path}: {error.strerror or error}") from error
        except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise refusal from error
        if points_mm.shape != (POINTS, 3) or weights.shape != (POINTS,):
            raise refusal
        if not (np.isfinite(points_mm).all() and (weights > 0).all()):
            raise refusal
        return cls(points_mm, weights)

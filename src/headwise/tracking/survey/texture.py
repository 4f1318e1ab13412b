"""La Cascia's registration: a change in the texture map is read as warping templates plus light."""

from __future__ import annotations

import cv2
import numpy as np

from headwise.arrays import Floats, Ints
from headwise.imaging import alignment
from headwise.imaging.pyramid import Pyramid
from headwise.tracking.surface import average_head
from headwise.tracking.survey.points import Window, project, window_on
from headwise.tracking.templates import PRIOR, Registration, Sites

_LEAST_FACING = 0.4
_NUDGE = np.array((0.025, 0.025, 0.025, 1.5, 1.5, 5.0))
"""The twists that make the warping templates: each moves the texture by about a pixel of the window."""
_REACHES = (3.0, 1.0)
_TEXELS_ALIKE = 12.0
"""About this many neighbours err together."""
_BLOCK = 5
"""The side of the squares of texels that are trusted or doubted together."""
_MOST_STEPS = 4
_CHANCE_LIKENESS = 0.15
"""The share of any picture's detail that the templates can explain."""


class TextureMap:
    """A picture unwrapped onto the surface's vertices."""

    def __init__(self, sites: Sites, picture: Pyramid, pose: Floats) -> None:
        surface, window = sites.surface, window_on(picture, pose)
        self.sites: Ints = np.zeros(0, np.intp)
        self.rays: Floats = np.zeros((0, 3))
        covered = np.zeros(surface.grid, np.uint8)
        covered.flat[surface.sites] = 1
        inside = np.flatnonzero(cv2.morphologyEx(covered, cv2.MORPH_CLOSE, np.ones((7, 7), np.uint8)))
        texels, rays = alignment.facing_sites(pose, surface.points, surface.normals, inside, _LEAST_FACING)
        self._points = surface.points[texels]
        rows, columns = np.divmod(texels, surface.grid[1])
        self._blocks = rows // _BLOCK * surface.grid[1] + columns // _BLOCK
        facing = -(rays @ pose[:, :3] * surface.normals[texels]).sum(axis=1)
        self._confidence = facing / (1 + (surface.mobility_mm[texels] / 4) ** 2)
        self._confidence /= self._confidence.max(initial=1e-6)
        # The first spherical harmonics of a head's normals span most of what a distant light does to its contrast.
        lights = np.vstack([np.ones(len(texels)), average_head().normals[texels, :2].T])
        self._bases = []
        for reach in _REACHES:  # The far templates pull from afar, and the near ones are exact.
            pixels = _softened(window, reach)
            ahead, behind = (
                np.array([self._unwrap(pixels, window, alignment.moved(pose, twist)) for twist in np.diag(nudge)])
                for nudge in (reach * _NUDGE, -reach * _NUDGE)
            )
            basis = np.vstack([(ahead - behind) / 2, lights * self._unwrap(pixels, window, pose)])
            self._bases.append(basis.astype(np.float32))

    def _unwrap(self, pixels: Floats, window: Window, pose: Floats) -> Floats:
        at = project(window.projection, pose, self._points).astype(np.float32)[None]
        return cv2.remap(pixels, at[..., 0], at[..., 1], cv2.INTER_LINEAR)[0] if at.size else np.zeros(0)

    def place(self, sites: Sites, pose: Floats) -> None:
        """A texture stays as it was unwrapped."""

    def find(self, picture: Pyramid, start: Floats, slack_mm: Floats, most_steps: int) -> Registration:
        pose, weights, steps, window = start, self._confidence, 0, window_on(picture, start)
        for reach, basis in zip(_REACHES, self._bases, strict=True):
            pixels, nudge = _softened(window, reach), reach * _NUDGE
            for _ in range(_MOST_STEPS):
                texture, weighed = self._unwrap(pixels, window, pose), basis * weights.astype(np.float32)
                matrix, steps = weighed @ basis.T + 100 * np.eye(len(basis)), steps + 1
                amounts = alignment.solve(matrix, (weighed @ texture).astype(float))
                left = (texture - amounts.astype(np.float32) @ basis) ** 2
                noise = weights @ left / (weights.sum() + 1e-6) + 1
                misfit = (np.bincount(self._blocks, left) / (np.bincount(self._blocks) + 1e-9))[self._blocks]
                weights = self._confidence / (1 + misfit / noise) ** 2
                pose = alignment.moved(pose, -(amounts[:6] / max(amounts[6], 0.7)).clip(-3, 3) * nudge)
                if np.abs(amounts[:6]).max() < 0.15:
                    break
        explained = 1 - (self._confidence @ left + 1) / (self._confidence @ texture**2 + 1)
        usable = int(len(self._points) / _TEXELS_ALIKE)
        support = usable * max(explained - _CHANCE_LIKENESS, 0)
        information = matrix[:6, :6] / (np.outer(nudge, nudge) * noise * _TEXELS_ALIKE) + PRIOR
        return Registration(pose, information, np.zeros((0, 6)), steps, support, usable, window.projection)


def _softened(window: Window, reach: float) -> Floats:
    """The window's detail about zero, blurred so that it changes smoothly over a nudge of this reach."""
    return np.asarray(cv2.GaussianBlur(window.pixels.astype(np.float32) - 128, (0, 0), 0.6 * reach**0.7), np.float32)

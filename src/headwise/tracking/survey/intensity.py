"""Looks made of brightness, alone or with features."""

from __future__ import annotations

from headwise.arrays import Floats
from headwise.imaging.alignment import moved, solve, twist_between
from headwise.imaging.pyramid import Pyramid
from headwise.tracking.survey.points import SiftPoints
from headwise.tracking.templates import PRIOR, Registration, Sites, Template

_FINEST_MM, _FINE_MM, _COARSE_MM = 1.4, 2.0, 5.0


class Patches(Template):
    """Lucas-Kanade at the finest scale, for a stored view: it needs a start within a few millimetres."""

    def __init__(self, sites: Sites, picture: Pyramid, pose: Floats) -> None:
        super().__init__(sites, picture, pose, _FINEST_MM)


class CoarseToFine(Template):
    """Lucas-Kanade on fewer patches at two scales, for the last frame."""

    def __init__(self, sites: Sites, picture: Pyramid, pose: Floats) -> None:
        super().__init__(sites, picture, pose, _FINE_MM, sparse=True)
        self._coarse = Template(sites, picture, pose, _COARSE_MM, sparse=True)

    def find(self, picture: Pyramid, start: Floats, slack_mm: Floats, most_steps: int) -> Registration:
        rough = self._coarse.find(picture, start, 2 * slack_mm + 0.3, 8)
        found = super().find(picture, rough.pose, slack_mm, most_steps)
        return found._replace(steps=rough.steps + found.steps)


class PatchesAndSift(Patches):
    """One optimisation over both errors. Each is weighed, at every step, by the share of it that agrees."""

    def __init__(self, sites: Sites, picture: Pyramid, pose: Floats) -> None:
        super().__init__(sites, picture, pose)
        self._features = SiftPoints(sites, picture, pose)

    def find(self, picture: Pyramid, start: Floats, slack_mm: Floats, most_steps: int) -> Registration:
        matched = self._features.match(picture, start, slack_mm)
        points = self._features.fit(*matched, start)
        pose = points.pose if points.holds(0.3) else start  # Features reach much further than gradients.
        for _ in range(most_steps):
            patches = super().find(picture, pose, slack_mm, 1)
            of_patches, of_points = (each.support / max(each.usable, 1) for each in (patches, points))
            matrix, pull = self._features.equations(*matched, pose)
            information = of_patches * patches.information + of_points * matrix
            pull = of_patches * patches.information @ twist_between(pose, patches.pose) + of_points * pull
            pose = moved(pose, solve(information + PRIOR, pull))
        better = patches if of_patches >= of_points or not points.holds(0) else points
        return patches._replace(
            pose=pose, information=information, steps=most_steps, support=better.support, usable=better.usable
        )

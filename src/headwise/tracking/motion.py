"""The head's motion from one frame to the next."""

from __future__ import annotations

import math

import numpy as np

from headwise.arrays import Floats
from headwise.imaging.alignment import twist_between
from headwise.imaging.pyramid import Pyramid
from headwise.tracking.kalman import PoseFilter
from headwise.tracking.templates import Sites, Template
from headwise.tracking.tuning import T

_LEVER = np.repeat((1, 60.0**2), 3)
"""A turn that is misjudged moves the origin too, as if on a lever of 60 mm."""


class Motion:
    """The last frame's look, coarse and fine."""

    def __init__(self, sites: Sites, picture: Pyramid, pose: Floats) -> None:
        self._pose = pose
        self._fine = Template(sites, picture, pose, T.fine, sparse=T.sub)
        self._coarse = Template(sites, picture, pose, T.coarse, sparse=True)

    def carry(self, state: PoseFilter, picture: Pyramid, slack_mm: Floats) -> float:
        """Tell a filter, which has predicted this frame, how the head moved.

        Returns the share of patches that agree on it, and 0 if the motion cannot be measured.
        """
        rough = self._coarse.find(picture, state.pose, 2 * slack_mm + 0.3, T.csteps)
        found = self._fine.find(picture, rough.pose, slack_mm, 3)
        if not found.holds(T.msupport):
            return 0.0
        share, turned = found.support / found.usable, math.hypot(*twist_between(self._pose, found.pose)[:3].tolist())
        drift = (T.drift * turned) ** 2 + math.radians(T.drift0 + T.dweak * max(T.weak - share, 0)) ** 2
        state.observe_motion(found.pose, found.information * T.mweight, drift * _LEVER)
        return share

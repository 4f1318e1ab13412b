"""The one Kalman filter: a pose and its velocity, with errors kept as twists."""

from __future__ import annotations

from dataclasses import dataclass, field, fields

import numpy as np

from headwise.arrays import Floats
from headwise.compiled import kernel
from headwise.heads import Head
from headwise.imaging.alignment import moved, solve, twist_between

_ACCELERATION = np.repeat((1.6, 220.0), 3) ** 2
"""The variance that a head's velocity gains in a second, in (rad/s)² and (mm/s)²."""
_USUAL_SPEED = np.repeat((1.0, 150.0), 3)
_POSE, _VELOCITY = 0, 6
"""Where each starts in the state."""


@dataclass(frozen=True, eq=False)
class Step:
    """What a smoother needs of one frame: the covariance before the step and after it, and what was corrected."""

    before: Floats
    seconds: float
    predicted: Floats
    correction: Floats

    def carry_back(self, error: Floats) -> Floats:
        """The last frame's error (12,), given this frame's (Rauch, Tung and Striebel)."""
        weighed = solve(self.predicted, error + self.correction)
        weighed[_VELOCITY:] += self.seconds * weighed[:_VELOCITY]
        carried: Floats = self.before @ weighed
        return carried


@dataclass(frozen=True, eq=False)
class FilteredHead(Head):
    """A head with the filter's step that led to it, or None at the start of a stretch."""

    step: Step | None = field(default=None, repr=False)


def without_step(head: Head) -> Head:
    """The plain head, which is a small part of the size."""
    return Head(**{each.name: getattr(head, each.name) for each in fields(Head)})


class PoseFilter:
    """``pose`` is (3, 4). ``velocity`` is the twist in a second, averaged over the last step."""

    def __init__(self, pose: Floats, covariance: Floats, time_s: float) -> None:
        self.pose, self.velocity, self.time_s = pose, np.zeros(6), time_s
        self.covariance = np.diag(np.tile(_USUAL_SPEED**2, 2))
        self.covariance[:6, :6] = covariance
        self.step: Step | None = None

    def predict(self, time_s: float) -> None:
        seconds = max(time_s - self.time_s, 1e-3)
        self.time_s, self._last_pose = time_s, self.pose
        self.velocity = self.velocity * max(0.0, 1 - seconds)  # No head keeps turning through a long gap.
        self.pose = moved(self.pose, self.velocity * seconds)
        before, self.covariance = self.covariance, _predicted(self.covariance, seconds, _ACCELERATION)
        self.step = Step(before, seconds, self.covariance, np.zeros(12))

    def observe_motion(self, pose: Floats, information: Floats, drift: Floats) -> None:
        """Take in where the last frame's head has gone, which says nothing of where it was.

        ``drift`` (6,) is the variance of the error that does not cancel from one step to the next.
        """
        assert self.step is not None
        seconds = self.step.seconds
        miss = twist_between(self._last_pose, pose) / seconds - self.velocity
        self.covariance, change = _updated(self.covariance, _VELOCITY, miss, information, seconds**2)
        self.covariance.flat[:78:13] += drift
        self._correct(change)

    def observe_pose(self, pose: Floats, information: Floats, weight: float = 1.0) -> None:
        """Take in a measurement of the pose. A ``weight`` under 1 suits one whose error repeats in the next."""
        self.covariance, change = _updated(self.covariance, _POSE, twist_between(self.pose, pose), information, weight)
        self._correct(change)

    def shift(self, twist: Floats) -> None:
        """Move the pose because the frame of reference has moved, and not the head."""
        self._correct(np.concatenate([twist, np.zeros(6)]))

    def _correct(self, change: Floats) -> None:
        self.pose, self.velocity = moved(self.pose, change[:6]), self.velocity + change[6:]
        if self.step is not None:
            self.step.correction[:] += change


@kernel
def _predicted(covariance: Floats, seconds: float, acceleration: Floats) -> Floats:
    """The velocity takes a random step, and then moves the pose."""
    result = covariance.copy()
    for i in range(6):
        result[6 + i, 6 + i] += acceleration[i] * seconds
    for i in range(6):
        for j in range(12):
            result[i, j] += seconds * result[6 + i, j]
    for i in range(12):
        for j in range(6):
            result[i, j] += seconds * result[i, 6 + j]
    return result


@kernel
def _updated(covariance: Floats, at: int, miss: Floats, information: Floats, weight: float) -> tuple[Floats, Floats]:
    """The covariance and the state's change after a measurement of the six values from ``at`` on.

    It is split into six independent scalar ones, and so needs no inverse of its information, which
    is singular when few patches match.
    """
    result, left, change, shared = covariance.copy(), information * weight, np.zeros(12), np.zeros(12)
    for k in range(6):
        strength = left[k, k]
        if strength <= 1e-9:
            continue
        row, surprise, spread = left[k] / strength, 0.0, 1 / strength
        shared[:] = 0
        for i in range(6):
            surprise += row[i] * (miss[i] - change[at + i])
            for j in range(6):
                left[i, j] -= strength * row[i] * row[j]
            for j in range(12):
                shared[j] += row[i] * result[at + i, j]
        for i in range(6):
            spread += row[i] * shared[at + i]
        for i in range(12):
            change[i] += shared[i] * surprise / spread
            for j in range(12):
                result[i, j] -= shared[i] * shared[j] / spread
    return result, change

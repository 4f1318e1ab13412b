"""The public entry points: ``Tracker`` and ``track`` for video, ``PhotoEstimator`` and ``estimate`` for photos."""

from headwise.pipeline.photos import PhotoEstimator, estimate
from headwise.pipeline.tracker import Tracker
from headwise.pipeline.video import Run, track

__all__ = ["PhotoEstimator", "Run", "Tracker", "estimate", "track"]

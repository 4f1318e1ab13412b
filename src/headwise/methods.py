"""Each method as a short recipe over the parts. Nothing heavy is imported until a method runs."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from headwise.errors import HeadwiseError
from headwise.estimation.appearance.presets import PRESETS
from headwise.flexible_methods import flexible_methods
from headwise.survey_methods import survey_methods

if TYPE_CHECKING:
    from headwise.parts import Estimator, Follower, Refiner

_MODELS = Path(__file__).parent / "models"


def _glancing(estimator: Estimator) -> Follower:
    from headwise.tracking.glancing import GlancingFollower

    return GlancingFollower(estimator)


@dataclass(frozen=True)
class Method:
    """A choice of parts.

    ``estimator`` takes the user's model file, or None, and is called once for each thread.
    ``follower`` is called once for each head, with that thread's estimator. ``refiner`` is called
    once for each run that may look ahead. ``model`` is the shipped file that a user's replaces, and
    ``other_models`` are the other files whose hashes belong in a run's record. A method for
    ``whole_files`` does its work in its refiner, and is refused wherever that cannot run. One that
    ``learns_heads`` has a ``HybridFollower``, whose model serves a second pass and can be saved.
    """

    name: str
    summary: str
    paper: str
    needs: str
    estimator: Callable[[Path | None], Estimator]
    follower: Callable[[Estimator], Follower] = _glancing
    refiner: Callable[[], Refiner] | None = None
    model: Path | None = None
    other_models: tuple[Path, ...] = ()
    whole_files: bool = False
    learns_heads: bool = False


_HEAD_MODEL = _MODELS / "landmarks.npz"
_NETWORK = _MODELS / "network.onnx"
_HOPENET = _MODELS / "hopenet.onnx"
_FACE_MESH = _MODELS / "google" / "face_landmark.tflite"


def _landmarks(model: Path | None) -> Estimator:
    from headwise.estimation.landmarks.estimator import LandmarkEstimator

    return LandmarkEstimator(model or _HEAD_MODEL)


def _network(model: Path | None) -> Estimator:
    from headwise.estimation.network.estimator import NetworkEstimator

    return NetworkEstimator(model or _NETWORK)


def _hopenet(model: Path | None) -> Estimator:
    from headwise.estimation.network.hopenet import HopenetEstimator

    return HopenetEstimator(model or _HOPENET)


def _combined(model: Path | None) -> Estimator:
    from headwise.estimation.combined import CombinedEstimator
    from headwise.estimation.network.estimator import NetworkEstimator

    return CombinedEstimator(NetworkEstimator(model or _NETWORK), _landmarks(None))


def _hybrid(estimator: Estimator) -> Follower:
    from headwise.estimation.combined import CombinedEstimator
    from headwise.tracking.hybrid import HybridFollower
    from headwise.tracking.surface import average_head

    assert isinstance(estimator, CombinedEstimator)
    # The network errs differently on a face and on its mirror image, so taking turns averages that away.
    glance = estimator.network.glance
    return HybridFollower([glance, partial(glance, mirrored=True)], average_head())


def _smoother() -> Refiner:
    from headwise.tracking.smoothing import Smoother

    return Smoother()


def _appearance(name: str) -> Method:
    def estimator(model: Path | None) -> Estimator:
        from headwise.estimation.appearance.estimator import AppearanceEstimator

        return AppearanceEstimator(name, model)

    return Method(
        name, PRESETS[name].summary, PRESETS[name].paper, f"a --model from `headwise train {name}`", estimator
    )


METHODS: dict[str, Method] = {
    method.name: method
    for method in (
        Method(
            "hybrid",
            "Learns each head in 3D: motion, keyframes and the network in one filter. The default for video",
            "headwise's own, after the tracking survey's closing proposal",
            "nothing",
            _combined,
            _hybrid,
            _smoother,
            model=_NETWORK,
            other_models=(_HEAD_MODEL, _FACE_MESH, _MODELS / "head_surface.npz"),
            learns_heads=True,
        ),
        Method(
            "combined",
            "The network and the landmarks, weighed by their uncertainty. The default for photos",
            "headwise's own",
            "nothing",
            _combined,
            model=_NETWORK,
            other_models=(_HEAD_MODEL, _FACE_MESH),
        ),
        Method(
            "network",
            "Pose, position and uncertainty straight from the pixels, through profile and at low resolution",
            "headwise's own",
            "nothing",
            _network,
            model=_NETWORK,
        ),
        Method(
            "hopenet",
            "Each angle from binned classes and their expectation; no position",
            "Ruiz, Chong and Rehg 2018",
            "nothing",
            _hopenet,
            model=_HOPENET,
        ),
        Method(
            "landmarks",
            "Face Mesh's points, aligned to a metric head model under perspective",
            "Kartynnik, Ablavatski, Grishchenko and Grundmann 2019; Umeyama 1991",
            "nothing",
            _landmarks,
            model=_HEAD_MODEL,
            other_models=(_FACE_MESH,),
        ),
        *survey_methods(Method, _network, _NETWORK),
        *flexible_methods(Method),
        *map(_appearance, PRESETS),
    )
}

DEFAULT_FOR_PHOTOS = "combined"
DEFAULT_FOR_VIDEO = "hybrid"


def find_method(name: str | Method) -> Method:
    """The method with this name, or a user's own as ``package.module:name``."""
    if isinstance(name, Method):
        return name
    if ":" not in name:
        if name.strip().lower() not in METHODS:
            raise HeadwiseError(f"unknown method {name!r}: choose from {', '.join(METHODS)}, or package.module:name")
        return METHODS[name.strip().lower()]
    module, _, attribute = name.partition(":")
    try:
        method = getattr(importlib.import_module(module), attribute)
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise HeadwiseError(f"method {name!r} cannot be loaded: {error}") from error
    if not isinstance(method, Method):
        raise HeadwiseError(f"method {name!r} is a {type(method).__name__}, not a headwise.methods.Method")
    return method

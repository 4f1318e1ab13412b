"""The public entry points: ``Tracker`` and ``track`` for video, ``PhotoEstimator`` and ``estimate`` for photos."""

from __future__ import annotations

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeAlias

from numpy.typing import ArrayLike

from headwise import methods
from headwise.arrays import Image
from headwise.errors import HeadwiseError
from headwise.estimation.measuring import Measurer
from headwise.files import PathLike
from headwise.geometry.camera import Camera
from headwise.heads import Frame, Head
from headwise.imaging.pixels import as_rgb
from headwise.media.photos import read_photo
from headwise.media.sources import Source, open_source
from headwise.methods import Method
from headwise.options import Options, along_sightline, checked_boxes, wants_sightline
from headwise.parts import Follower
from headwise.tracking.people import Regions
from headwise.tracking.scene import Scene, rehearse
from headwise.tracking.selection import Selection

if TYPE_CHECKING:
    from concurrent.futures import Future

    from headwise.tracking.learning import LearnedHeads

Boxes: TypeAlias = Iterable[Sequence[float]]
"""Each face's left, top, right and bottom, in pixels."""
PhotoResult: TypeAlias = tuple[Path, Image, Camera, list[Head]] | HeadwiseError


class Tracker:
    """Tracks heads in the caller's own frames. It never looks ahead, and serves one thread at a time."""

    def __init__(
        self,
        camera: Camera | PathLike | None = None,
        *,
        method: str | Method | None = None,
        model: PathLike | None = None,
        fov_deg: float | None = None,
        max_heads: int | None = None,
        threads: int | None = None,
    ) -> None:
        self._options = Options(camera, method or methods.DEFAULT_FOR_VIDEO, model, fov_deg, max_heads, threads)
        self.method, self.max_heads = self._options.method, max_heads
        self._measurer = Measurer(self.method.estimator(self._options.model))
        self.camera = camera if isinstance(camera, Camera) else None
        """The camera in use, at the last frame's size. A guessed one is None until the first frame."""
        self.reset()

    @cached_property
    def provenance(self) -> dict[str, Any]:
        """The method's name, and the SHA-256 of each model file by its name."""
        return self._options.provenance()

    @property
    def followers(self) -> dict[int, Follower]:
        """The state of each head that is followed or remembered, by its id."""
        return self._scene.followers()

    @property
    def restarts(self) -> int:
        """How often, since the last reset, a head was lost and then started again from an absolute pose."""
        return self._scene.restarts

    def reset(self) -> None:
        """Forget every head. Ids start again from 0, and time may start anywhere."""
        self._scene = Scene(self._measurer, self._new_follower, self._options.max_heads)
        self._time_s = -math.inf

    def warm_up(self) -> None:
        """Load and compile now what the first frames would otherwise wait for. It changes no later result."""
        rehearse(self._measurer, self._new_follower())

    def update(self, image: ArrayLike, time_s: float, boxes: Boxes | None = None) -> list[Head]:
        """The heads in the next frame, in the order of their ids.

        ``image`` is RGB or grey, of 8 or 16 bits. ``boxes`` from the caller's own detector replace the
        search for new heads in this frame; heads already followed go on being followed.
        """
        if not math.isfinite(time_s):
            raise HeadwiseError(f"time_s must be a number of seconds, not {time_s}")
        if time_s < self._time_s:
            raise HeadwiseError(f"time_s went back from {self._time_s:g} to {time_s:g}: call reset() between videos")
        rgb = as_rgb(image)
        height, width = rgb.shape[:2]
        if self.camera is None or (self.camera.width, self.camera.height) != (width, height):
            self.camera = self._options.camera_for(width, height)
        given = None if boxes is None else checked_boxes(boxes)
        self._time_s = time_s
        return self._scene.update(rgb, self.camera, float(time_s), given)

    def _new_follower(self) -> Follower:
        return self.method.follower(self._measurer.estimator)


class _Wishes(NamedTuple):
    causal: bool
    refine: bool
    sightline: bool
    keep_images: bool
    keep_heads: bool


class Run:
    """The frames of one source, once through. Close it, or use ``with``, to stop early."""

    def __init__(self, source: Source, tracker: Tracker, selection: Selection, wishes: _Wishes) -> None:
        self.source, self.tracker = source, tracker
        self._selection, self._wishes = selection, wishes
        self._learned: LearnedHeads | None = None
        self._frames = self._finished()

    @property
    def provenance(self) -> dict[str, Any]:
        """The method's name, and the SHA-256 of each model file by its name."""
        return self.tracker.provenance

    @property
    def facts(self) -> dict[str, Any]:
        """What a sidecar records of the run. A guessed camera is known from the first frame on."""
        return {
            "source": self.source.name,
            **self.provenance,
            "camera": self.tracker.camera and asdict(self.tracker.camera),
            "relative_to": "sightline" if self._wishes.sightline else "camera",
            "causal": self._wishes.causal,
            "refined": self._wishes.refine,
            "max_heads": self.tracker.max_heads,
            "assumed_fps": self.source.assumed_fps,
            **self._selection.facts,
        }

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Frame:
        return next(self._frames)

    def close(self) -> None:
        """Stop, and let go of the source."""
        self._frames.close()
        self.source.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _finished(self) -> Generator[Frame, None, None]:
        wishes, refiner = self._wishes, self.tracker.method.refiner
        with self.source, ExitStack() as held:
            frames = _tracked(
                self._selection.frames(self.source), self.tracker, wishes.keep_images and not wishes.refine
            )
            if wishes.refine or wishes.keep_heads:
                from headwise.tracking.learning import LearnedHeads

                def images() -> Iterator[Image]:
                    return (image for *_, image in self._selection.frames(held.enter_context(self.source.again())))

                learned = LearnedHeads(lambda: self.tracker.followers)
                frames = learned.watching(frames)
                frames = learned.second_pass(frames, images, wishes.keep_images) if wishes.refine else frames
                self._learned = learned
            for frame in self._selection.named(refiner().refine(frames) if refiner and not wishes.causal else frames):
                if wishes.sightline:
                    yield replace(frame, heads=tuple(along_sightline(head, frame.camera) for head in frame.heads))
                else:
                    yield frame

    def save_heads(self, path: PathLike) -> None:
        """Write the textured heads learned so far as a ``.glb`` file. The run needs ``keep_heads``."""
        if self._learned is None:
            raise HeadwiseError("there are no heads to save: track with keep_heads=True, and read the frames first")
        self._learned.save(Path(path))


def _tracked(frames: Iterable[tuple[int, float, Image]], tracker: Tracker, keep_images: bool) -> Iterator[Frame]:
    latest_s = -math.inf
    for index, time_s, image in frames:
        latest_s = max(latest_s, time_s)  # A damaged file's timestamps may step back.
        heads = tracker.update(image, latest_s)
        assert tracker.camera is not None
        yield Frame(index, time_s, tuple(heads), tracker.camera, image if keep_images else None)


def track(
    source: PathLike | int | Source,
    *,
    camera: Camera | PathLike | None = None,
    method: str | Method | None = None,
    model: PathLike | None = None,
    fov_deg: float | None = None,
    max_heads: int | None = None,
    threads: int | None = None,
    causal: bool = False,
    refine: bool = False,
    relative_to: str = "camera",
    start_s: float | str | None = None,
    end_s: float | str | None = None,
    people: Regions | None = None,
    keep_images: bool = False,
    keep_heads: bool = False,
) -> Run:
    """Track the heads in a video file, a folder of frames, a camera by its index or a stream by its URL.

    A method may look ahead in a file, unless ``causal`` is set. ``refine`` reads the file twice, the
    second time with each head's finished model. ``keep_heads`` is for ``Run.save_heads``.
    Frames from ``start_s`` up to ``end_s``
    keep their numbers and times. ``people`` names the only heads to give, by where each is to be
    found, as in ``{"parent": "left", "infant": (320, 0, 640, 480)}``.
    """
    sightline, selection = wants_sightline(relative_to), Selection.of(start_s, end_s, people)
    opened = open_source(source, threads=threads)  # First, so that it decodes while the models load.
    try:
        tracker = Tracker(camera, method=method, model=model, fov_deg=fov_deg, max_heads=max_heads, threads=threads)
        if causal or opened.live:
            refuse_whole_file_method(tracker.method)
        if (refine or keep_heads) and not tracker.method.learns_heads:
            raise HeadwiseError(f"{tracker.method.name} learns no head model, so it cannot refine with one or save one")
        if refine and (causal or not opened.files):
            raise HeadwiseError("refining reads a local file twice: it cannot be causal, or run on a camera or stream")
    except BaseException:
        opened.close()
        raise
    return Run(opened, tracker, selection, _Wishes(causal or opened.live, refine, sightline, keep_images, keep_heads))


def refuse_whole_file_method(method: Method) -> None:
    if method.whole_files:
        raise HeadwiseError(f"{method.name} needs a whole video file: it cannot run on photos, live or causally")


class PhotoEstimator:
    """Measures the heads in any number of photos, loading the models once for each thread that uses it."""

    def __init__(
        self,
        *,
        camera: Camera | PathLike | None = None,
        method: str | Method | None = None,
        model: PathLike | None = None,
        fov_deg: float | None = None,
        relative_to: str = "camera",
        max_heads: int | None = None,
        threads: int | None = None,
    ) -> None:
        self._options = Options(camera, method or methods.DEFAULT_FOR_PHOTOS, model, fov_deg, max_heads, threads)
        refuse_whole_file_method(self._options.method)
        self._sightline = wants_sightline(relative_to)
        self._local = threading.local()
        self._measurer()  # A bad model file is the run's error, not each photo's.

    @cached_property
    def provenance(self) -> dict[str, Any]:
        """The method's name, and the SHA-256 of each model file by its name."""
        return self._options.provenance()

    def __call__(self, image: ArrayLike | PathLike, boxes: Boxes | None = None) -> list[Head]:
        """The heads in a photo or its file, largest first. ``boxes`` skip detection."""
        rgb = read_photo(image) if isinstance(image, str | os.PathLike) else as_rgb(image)
        return self._heads(rgb, self._options.camera_for(rgb.shape[1], rgb.shape[0]), boxes)

    def many(self, photos: Iterable[tuple[PathLike, Boxes | None]]) -> Iterator[PhotoResult]:
        """For each (path, boxes or None), in order: (path, image, camera, heads), or that photo's error."""
        threads = self._options.threads
        if threads == 1:
            yield from (self._one(Path(path), boxes) for path, boxes in photos)
            return
        from concurrent.futures import ThreadPoolExecutor

        pool = ThreadPoolExecutor(threads, "headwise-photo")
        pending: deque[Future[PhotoResult]] = deque()
        try:
            for path, boxes in photos:
                pending.append(pool.submit(self._one, Path(path), boxes))
                if len(pending) > 3 * threads:  # Bounds the decoded photos that are held.
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)

    def _one(self, path: Path, boxes: Boxes | None) -> PhotoResult:
        try:
            image = read_photo(path)
        except HeadwiseError as error:
            return error
        try:
            camera = self._options.camera_for(image.shape[1], image.shape[0])
            return path, image, camera, self._heads(image, camera, boxes)
        except HeadwiseError as error:
            return HeadwiseError(f"{path}: {error}")

    def _heads(self, image: Image, camera: Camera, boxes: Boxes | None) -> list[Head]:
        measurer, most = self._measurer(), self._options.max_heads
        if boxes is None:
            sightings = measurer.everywhere(image, camera, most)
        else:
            sightings = measurer.in_boxes(image, camera, checked_boxes(boxes))
        heads = sorted((sighting.head for sighting in sightings), key=lambda head: -head.box.size)[:most]
        return [along_sightline(head, camera) for head in heads] if self._sightline else heads

    def _measurer(self) -> Measurer:
        if not hasattr(self._local, "measurer"):
            self._local.measurer = Measurer(self._options.method.estimator(self._options.model))
        measurer: Measurer = self._local.measurer
        return measurer


def estimate(
    image_or_path: ArrayLike | PathLike,
    *,
    camera: Camera | PathLike | None = None,
    method: str | Method | None = None,
    model: PathLike | None = None,
    fov_deg: float | None = None,
    boxes: Boxes | None = None,
    relative_to: str = "camera",
    max_heads: int | None = None,
) -> list[Head]:
    """The heads in one photo, largest first. The result depends on no earlier call."""
    # A user's files may change between calls, so only shipped models are kept loaded.
    make: Callable[..., PhotoEstimator] = PhotoEstimator
    if model is None and not isinstance(camera, str | os.PathLike):
        make = _kept
    estimator = make(
        camera=camera, method=method, model=model, fov_deg=fov_deg, relative_to=relative_to, max_heads=max_heads
    )
    return estimator(image_or_path, boxes)


_kept = lru_cache(maxsize=2)(PhotoEstimator)

"""One video of a batch: whether it is done, and doing it."""

from __future__ import annotations

import hashlib
import json
from dataclasses import asdict, dataclass, field, is_dataclass
from pathlib import Path
from typing import Any

from headwise import methods
from headwise.analysis.summary import summarise
from headwise.batch.planning import Video
from headwise.errors import HeadwiseError
from headwise.files import holds_data, naming
from headwise.jobs.tracking import table_writer, track_to_files
from headwise.media.sources import Source
from headwise.media.video import open_file
from headwise.options import Options
from headwise.results.reading import read_poses
from headwise.results.rows import Row
from headwise.results.sidecar import read_sidecar, write_sidecar
from headwise.version import __version__


@dataclass(frozen=True)
class Outcome:
    """``people`` are the video's rows of the summary. A video that failed has an ``error``."""

    video: Video
    people: list[Row] = field(default_factory=list)
    error: str | None = None
    skipped: bool = False


class Task:
    """What is done to every video. ``settings`` are ``track_to_files``'s, and are checked here, once for all."""

    def __init__(self, settings: dict[str, Any], suffix: str) -> None:
        table_writer(Path("table" + suffix), **settings)
        absolute = {name: value.absolute() for name, value in settings.items() if isinstance(value, Path)}
        self._settings: dict[str, Any] = {"threads": 1} | settings | absolute
        method = settings.get("method") or methods.DEFAULT_FOR_VIDEO
        options = Options(None, method, settings.get("model"), settings.get("fov_deg"), None, None)
        decisive = {name: value for name, value in settings.items() if name not in ("threads", "other_inputs", "model")}
        text = json.dumps([__version__, decisive | options.provenance()], sort_keys=True, default=_plain)
        self._digest = hashlib.sha256(text.encode()).hexdigest()

    def settled(self, video: Video) -> Outcome | None:
        """The outcome that needs no tracking: an earlier run's, or a refusal to replace what is not this video's."""
        try:
            facts = read_sidecar(video.table)
        except HeadwiseError:
            return None  # Ours by its name, and of no use.
        try:
            if holds_data(video.table):
                _refuse_anothers(video, facts)
                done = facts.get("batch", {})
                drawn = video.overlay is None or (done.get("overlay") and holds_data(video.overlay))
                if facts.get("finished") and drawn and done.get("stamp") == self._stamp(video):
                    return Outcome(video, done["summary"], skipped=True)
        except HeadwiseError as error:
            return Outcome(video, error=str(error))
        return None

    def __call__(self, video: Video) -> Outcome:
        try:
            return Outcome(video, self._track(video))
        except HeadwiseError as error:
            return Outcome(video, error=str(error))
        except Exception as error:  # Even a fault of ours on one video must not end a night's work.
            return Outcome(video, error=f"{video.source}: {type(error).__name__}: {' '.join(str(error).split())}")

    def _track(self, video: Video) -> list[Row]:
        before = _size_and_time(video.source)  # A file that is still being copied must not pass for done.
        threads = self._settings["threads"]
        with Source(open_file(video.source, threads), ahead=threads > 1) as source:
            with naming(video.table.parent, "cannot be made a folder"):
                video.table.parent.mkdir(parents=True, exist_ok=True)
            track_to_files(source, video.table, overlay=video.overlay, **self._settings)
        people = [person.summary_row for person in summarise(read_poses(video.table))]
        done = {
            "stamp": self._stamp(video) | {"video": before},
            "overlay": video.overlay is not None,
            "summary": people,
        }
        write_sidecar(video.table, read_sidecar(video.table) | {"batch": done})
        return people

    def _stamp(self, video: Video) -> dict[str, Any]:
        table_bytes = _size_and_time(video.table)[0]
        return {"settings": self._digest, "video": _size_and_time(video.source), "table_bytes": table_bytes}


def _refuse_anothers(video: Video, facts: dict[str, Any]) -> None:
    if not facts:
        raise HeadwiseError(
            f"{video.table}: is there without a sidecar, so may be your own: move it, or give another -o"
        )
    earlier = Path(facts.get("source", video.source))
    if earlier.exists() and video.source.exists() and not earlier.samefile(video.source):
        raise HeadwiseError(f"{video.table}: holds the poses of {earlier}: name both folders, or give another -o")


def _size_and_time(path: Path) -> list[int]:
    with naming(path):
        status = path.stat()
    return [status.st_size, status.st_mtime_ns // 10**9]  # Other machines' mounts may show no finer time.


def _plain(value: object) -> object:
    if is_dataclass(value) and not isinstance(value, type):
        return {name: each for name, each in asdict(value).items() if name != "file"}
    return str(value)

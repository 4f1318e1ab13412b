"""Checks on users' paths, and the wording of what the system says about them."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from headwise.errors import HeadwiseError

PathLike: TypeAlias = str | os.PathLike[str]


@contextmanager
def naming(path: PathLike, failure: str = "cannot be read") -> Iterator[None]:
    """Turn the system's errors into one line that names this file. A closed pipe is nobody's fault, and passes."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        cause = error.strerror or str(error)
        raise HeadwiseError(f"{path}: {failure}: {cause[:1].lower()}{cause[1:]}") from error


def require_content(path: Path) -> None:
    """Stop if a file is missing or empty."""
    with naming(path):
        if path.stat().st_size == 0 and path.is_file():
            raise HeadwiseError(f"{path}: the file is empty")


def refuse_overwriting(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Stop if an output is one of the inputs, by any name or link."""
    existing = {identity: path for path in outputs if (identity := _identity(path))}
    if existing:
        for path in inputs:
            if (identity := _identity(path)) and identity in existing:
                raise HeadwiseError(f"{existing[identity]}: this is an input, so it cannot be an output")


def _identity(path: Path | None) -> tuple[int, int | Path] | None:
    if path is None:
        return None
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino or path.resolve()  # Some network drives number no file.

"""Writing a table as the run goes, so that a failure loses neither its rows nor an earlier result."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from io import FileIO
from pathlib import Path
from typing import Any, Self

from headwise.errors import HeadwiseError, require_extra
from headwise.files import claiming, holds_data, naming, partial_name, replacing
from headwise.results import encoding
from headwise.results.rows import Column, Row
from headwise.results.sidecar import describe, is_marked_unfinished, sidecar_of, write_sidecar

SUFFIXES = (".csv", ".jsonl", ".parquet")


class TableWriter:
    """A context that writes rows to ``output`` in the format of its suffix, or as CSV to standard output.

    Nothing is touched before the first row. While an earlier result stands at ``output``, rows go
    to ``<stem>.partial<suffix>``, which replaces it only if the context ends without an error.
    ``facts`` go into the sidecar, and may be added to until then. ``kept_at`` is where the rows are.
    """

    def __init__(self, output: Path | None, columns: Sequence[Column], facts: dict[str, Any] | None = None) -> None:
        self.output, self.columns, self.facts = output, columns, dict(facts or {})
        self.rows = 0
        self.kept_at: Path | None = None
        self._suffix = ".csv" if output is None else output.suffix.lower()
        if self._suffix not in SUFFIXES:
            raise HeadwiseError(f"{output}: a table's name must end in .csv, .jsonl or .parquet")
        if self._suffix != ".jsonl" and (nested := [c.name for c in columns if c.kind is list]):
            raise HeadwiseError(f"{nested[0]} can be written only as JSON Lines: give -o a name that ends in .jsonl")
        if self._suffix == ".parquet":
            require_extra("parquet", "pyarrow")
        self._file: FileIO | None = None
        self._held = ExitStack()

    @property
    def paths(self) -> list[Path]:
        """Every file that this writer may replace."""
        if self.output is None:
            return []
        tables = [self.output, partial_name(self.output), self._journal(self.output)]
        return tables + [sidecar_of(table) for table in tables]

    def __enter__(self) -> Self:
        if self.output is not None:
            self._held.enter_context(claiming(self.output))
        return self

    def write(self, rows: Sequence[Row]) -> None:
        """Append rows. They reach the system at once, and all or none of them stay."""
        if self._suffix == ".jsonl":
            content = encoding.json_lines(self.columns, rows)
        else:
            content = (b"" if self.rows else encoding.csv_header(self.columns)) + encoding.csv_lines(self.columns, rows)
        with naming(self.output or "standard output", "cannot be written"):
            if self.output is None:
                sys.stdout.buffer.write(content)
                sys.stdout.buffer.flush()
            else:
                _append(self._file or self._begin(self.output), content)
        self.rows += len(rows)

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        with self._held:
            if self._file is None or self.output is None:
                return
            if error is None:
                self._end(self._file, self.output, finished=True)
                return
            self.facts["stopped_by"] = str(error) or type(error).__name__
            with suppress(HeadwiseError):  # The first failure is the one to tell. The sidecar already says unfinished.
                self._end(self._file, self.output, finished=False)

    def explain(self, error: HeadwiseError) -> HeadwiseError:
        """The error that stopped the run, now also saying where its rows are."""
        if self.kept_at is None or not self.rows:
            return error
        spared = self.output is not None and self.output != self.kept_at and self.output.exists()
        earlier = f", and {self.output} is as it was" if spared else ""
        return type(error)(f"{error}; the rows so far are in {self.kept_at}{earlier}")

    def _journal(self, table: Path) -> Path:
        """Parquet cannot be read until it is closed, so its rows wait as CSV, which survives a kill."""
        return table.with_name(table.name + ".partial.csv") if self._suffix == ".parquet" else table

    @staticmethod
    def _place_for_unfinished(output: Path) -> Path:
        return partial_name(output) if holds_data(output) and not is_marked_unfinished(output) else output

    def _begin(self, output: Path) -> FileIO:
        path = self._journal(output) if self._suffix == ".parquet" else self._place_for_unfinished(output)
        write_sidecar(path, describe(self.facts, finished=False))
        self._file, self.kept_at = FileIO(path, "w"), path
        return self._file

    def _end(self, file: FileIO, output: Path, *, finished: bool) -> None:
        written, content = Path(file.name), describe(self.facts, finished=finished)
        target = output if finished else self._place_for_unfinished(output)
        with naming(target, "cannot be written"):
            file.close()
            if self._suffix == ".parquet":
                with replacing(target.resolve()) as draft:
                    encoding.csv_to_parquet(self.columns, written, draft, content)
                written.unlink()
            elif written != target:
                # No sidecar is better than the earlier run's, should this run die between the steps.
                sidecar_of(target).unlink(missing_ok=True)
                written.replace(target.resolve())
            self.kept_at = target
            write_sidecar(target, content)
            if written != target:
                sidecar_of(written).unlink(missing_ok=True)


def _append(file: FileIO, content: bytes) -> None:
    done = 0
    try:
        while done < len(content):
            done += file.write(content[done:])
    except OSError:
        with suppress(OSError):
            file.truncate(file.tell() - done)  # Half a row would read as a wrong number.
        raise

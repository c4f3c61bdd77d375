"""A folder of results: files that belong together, and a summary that stands for them all."""

import io
import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from placebits_core.errors import PlacebitsError
from placebits_core.files import write_atomically

if TYPE_CHECKING:
    import polars as pl

SUMMARY, REPORT = "summary.json", "report.html"
ROWS = 32_768  # in a Parquet row group: larger ones take far more memory to write


@contextmanager
def replacing(folder: Path, tables: Iterable[str]) -> Iterator[Path]:
    """A place for the folder's sole writer to draft new results. The old stay until all is written.

    The summary goes first and comes back last, so a folder that has one is whole.
    """
    draft = folder / ".draft"
    shutil.rmtree(draft, ignore_errors=True)  # of a writer that was killed
    draft.mkdir()
    try:
        yield draft
        (folder / SUMMARY).unlink(missing_ok=True)
        for name in (*tables, REPORT, SUMMARY):
            if (draft / name).exists():
                (draft / name).replace(folder / name)
            else:
                (folder / name).unlink(missing_ok=True)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def write_json(values: object, file: Path) -> None:
    write_atomically(file, json.dumps(values, indent=2).encode())


def write_parquet(table: "pl.DataFrame", file: Path) -> None:
    """By way of memory, since polars reports a full disk as a fault of the format."""
    table.write_parquet(buffer := io.BytesIO(), compression="snappy", row_group_size=ROWS)
    write_atomically(file, buffer.getvalue())


def read_summary(file: Path, newest_format: int) -> dict[str, Any]:
    try:
        summary: dict[str, Any] = json.loads(file.read_bytes())
        is_newer = summary["format"] > newest_format
    except (ValueError, LookupError, TypeError):
        raise damaged(file) from None
    if is_newer:
        raise PlacebitsError(
            f"{file} has format {summary['format']}, from a later release. Upgrade placebits."
        )
    return summary


def damaged(file: Path) -> PlacebitsError:
    return PlacebitsError(f"{file} is damaged. Delete it, and run the command that made it again.")

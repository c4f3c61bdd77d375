"""A folder of results: files that belong together, and a summary that stands for them all."""

import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from placebits_core.errors import PlacebitsError

SUMMARY, REPORT = "summary.json", "report.html"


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

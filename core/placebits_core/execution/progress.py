"""Progress bars on stderr, drawn only when it is a terminal."""

import sys
from collections.abc import Iterable
from typing import TypeVar

from placebits_core.execution.workers import is_worker

Item = TypeVar("Item")


def with_progress(items: Iterable[Item], title: str, total: int | None = None) -> Iterable[Item]:
    if not sys.stderr.isatty() or is_worker():
        return items
    from rich.console import Console
    from rich.progress import track

    return track(items, f"{title:<28}", total, console=Console(stderr=True), transient=True)


def announce(step: str) -> None:
    if sys.stderr.isatty():
        print(step, file=sys.stderr)

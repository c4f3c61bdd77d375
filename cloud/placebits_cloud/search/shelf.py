"""What a cloud has loaded from its index, kept within a budget of memory and of open files."""

import os
import sys
from collections.abc import Callable, Hashable
from threading import Lock
from typing import Any, Protocol, TypeVar

from placebits_core.arrays import Array

MAX_BYTES = 2 * 2**30
COPIED_BYTES = 2 * 2**20  # a mapping holds its file open, so smaller arrays are copied
OPEN_FILES = 2**15 if sys.platform == "win32" else min(os.sysconf("SC_OPEN_MAX"), 2**15)
MAX_MAPPINGS = OPEN_FILES // 2  # the rest are for connections


class Weighed(Protocol):
    @property
    def nbytes(self) -> int: ...


Item = TypeVar("Item", bound=Weighed)


class Shelf:
    """The oldest goes first, so that looking up `items` needs no bookkeeping and no lock."""

    def __init__(self) -> None:
        self.items: dict[Hashable, Any] = {}
        self._free_bytes, self._changing = MAX_BYTES, Lock()

    def get(self, key: Hashable, load: Callable[[], Item]) -> Item:
        item: Item | None = self.items.get(key)
        if item is None:
            item = load()
            with self._changing:
                if key not in self.items:
                    self._free_bytes -= item.nbytes
                    while self._free_bytes < 0 and self.items:
                        self._free_bytes += self.items.pop(next(iter(self.items))).nbytes
                    self.items[key] = item
        return item


def held(mapped: Array) -> tuple[Array, int]:
    """An array as the shelf should hold it, and what it counts for. Mapped pages are not ours."""
    if mapped.nbytes < COPIED_BYTES:
        return mapped.copy(), mapped.nbytes
    return mapped, MAX_BYTES // MAX_MAPPINGS

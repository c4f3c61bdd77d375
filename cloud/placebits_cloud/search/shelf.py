"""What a cloud has loaded from its index, kept within a budget of memory and of open files."""

import os
import sys
from collections.abc import Callable, Hashable
from threading import Lock
from typing import Any, Protocol, TypeVar, cast

import numpy as np

from placebits_core.arrays import Bytes
from placebits_core.compiling.prefetch import LINE_BYTES

MAX_BYTES = 2 * 2**30
COPIED_BYTES = 2 * 2**20  # a mapping holds its file open, so smaller arrays are copied
BLOCK_BYTES = 16 * 2**20  # NumPy asks Linux for huge pages for an array so large
OPEN_FILES = 2**15 if sys.platform == "win32" else min(os.sysconf("SC_OPEN_MAX"), 2**15)
MAX_MAPPINGS = OPEN_FILES // 2  # the rest are for connections


class Weighed(Protocol):
    @property
    def nbytes(self) -> int: ...


Item = TypeVar("Item", bound=Weighed)
Parts = TypeVar("Parts")


class Shelf:
    """The oldest goes first, so that looking up `items` needs no bookkeeping and no lock."""

    def __init__(self) -> None:
        self.items: dict[Hashable, Any] = {}
        self._free_bytes, self._changing = MAX_BYTES, Lock()
        self._unused: Bytes = np.empty(0, np.uint8)  # the rest of the latest block

    @property
    def is_half_full(self) -> bool:
        return self._free_bytes < MAX_BYTES // 2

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

    def gathered(self, parts: Parts) -> Parts:
        """Named tuples of arrays, with the small arrays copied side by side on huge pages.

        Scattered, each would cost a query a walk through the page tables."""
        if isinstance(parts, tuple) and hasattr(parts, "_make"):
            return cast(Parts, parts._make(map(self.gathered, parts)))
        if not isinstance(parts, np.ndarray) or parts.nbytes >= COPIED_BYTES:
            return parts
        copy = self._take(parts.nbytes).view(parts.dtype).reshape(parts.shape)
        copy[...] = parts
        copy.flags.writeable = parts.flags.writeable
        return cast(Parts, copy)

    def _take(self, size: int) -> Bytes:
        """Blocks grow with the shelf, and each is freed with the last array in it."""
        with self._changing:
            if size > len(self._unused):
                block_bytes = min(MAX_BYTES - self._free_bytes, BLOCK_BYTES)
                self._unused = np.empty(max(size, block_bytes), np.uint8)
            taken, self._unused = self._unused[:size], self._unused[size + -size % LINE_BYTES :]
        return taken


def bytes_in(parts: object) -> int:
    """What named tuples of arrays count for. The pages of a mapped file are not ours."""
    if isinstance(parts, tuple):
        return sum(map(bytes_in, parts))
    if not isinstance(parts, np.ndarray):
        return 0
    owner = parts
    while isinstance(owner.base, np.ndarray):
        owner = owner.base
    half_a_file = MAX_BYTES // MAX_MAPPINGS // 2  # postings are two views of one
    return half_a_file if isinstance(owner, np.memmap) else parts.nbytes

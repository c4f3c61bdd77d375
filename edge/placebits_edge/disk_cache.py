"""A phone's downloads, kept between runs within a number of bytes.

Every download is one file. A model is kept as the chunks in which it came, which lets a later run
resume it. Files appear whole or not at all, so any number of processes may share the folder.
"""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from placebits_core import caching
from placebits_core.files import cache_folder
from placebits_core.vision.description import Model
from placebits_edge.storage import Storage

DEFAULT_CAPACITY_BYTES = 500_000_000
MODELS_IN_MEMORY = 4
SUFFIX = ".download"  # no file without it is ever deleted
_TOTAL_BYTES = 8


class DiskCache(Storage):
    def __init__(
        self, folder: Path | None = None, capacity_bytes: int = DEFAULT_CAPACITY_BYTES
    ) -> None:
        super().__init__()
        self._folder, self._capacity_bytes = folder or cache_folder("edge"), capacity_bytes

    def recall(self, key: str) -> bytes:
        with suppress(OSError):  # a cache that is read-only is still worth reading
            os.utime(self._folder / _file(key))
        return caching.recall(self._folder, _file(key), key)

    def keep(self, key: str, data: bytes) -> None:
        caching.keep(self._folder, _file(key), key, data)
        with suppress(OSError):
            self._evict()

    def model(self, name: bytes) -> Model[Any] | None:
        while name and name not in self._models:
            stored = self.recall(_chunk_key(name, self.model_bytes(name)))
            if not stored:
                break
            self._extend(name, stored[_TOTAL_BYTES:], int.from_bytes(stored[:_TOTAL_BYTES]))
        return super().model(name)

    def extend_model(self, name: bytes, chunk: bytes, total_bytes: int) -> None:
        key = _chunk_key(name, self.model_bytes(name))
        self.keep(key, total_bytes.to_bytes(_TOTAL_BYTES) + chunk)
        self._extend(name, chunk, total_bytes)

    def install_model(self, name: bytes, data: bytes) -> None:
        super().install_model(name, data)
        if len(self._models) > MODELS_IN_MEMORY:
            del self._models[next(iter(self._models))]

    def _extend(self, name: bytes, chunk: bytes, total_bytes: int) -> None:
        offset = self.model_bytes(name)
        super().extend_model(name, chunk, total_bytes)
        if name not in self._models and self.model_bytes(name) <= offset:
            # The whole did not match its name.
            self._partial.pop(name, None)
            for path in self._folder.glob(f"{name.hex()}-*{SUFFIX}"):
                path.unlink(missing_ok=True)

    def _evict(self) -> None:
        """The least recently used go first."""
        files = []
        for path in self._folder.glob(f"*{SUFFIX}"):
            with suppress(FileNotFoundError):  # another process got there first
                status = path.stat()
                files.append((status.st_mtime_ns, status.st_size, path))
        free_bytes = self._capacity_bytes
        for _, size, path in sorted(files, reverse=True):
            free_bytes -= size
            if free_bytes < 0:
                path.unlink(missing_ok=True)


def _file(key: str) -> str:
    return re.sub(r"\W", "-", key)[:120] + SUFFIX


def _chunk_key(name: bytes, offset: int) -> str:
    return f"{name.hex()} {offset}"

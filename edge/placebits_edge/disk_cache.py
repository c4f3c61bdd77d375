"""A phone's downloads, kept between runs within a number of bytes.

Every download is one file that starts with a checksum of its key and content, so a damaged one is
simply a miss. A model is kept as the chunks in which it came, which lets a later run resume it.
Files appear whole or not at all, so any number of processes may share the folder.
"""

import logging
import re
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from placebits_core.description import Model
from placebits_core.files import cache_folder, write_atomically
from placebits_edge.storage import Storage

DEFAULT_CAPACITY_BYTES = 500_000_000
MODELS_IN_MEMORY = 4
SUFFIX = ".download"  # no file without it is ever deleted
_CHECKSUM_BYTES, _TOTAL_BYTES = 32, 8


class DiskCache(Storage):
    def __init__(
        self, folder: Path | None = None, capacity_bytes: int = DEFAULT_CAPACITY_BYTES
    ) -> None:
        super().__init__()
        self._folder, self._capacity_bytes = folder or cache_folder("edge"), capacity_bytes
        self._warned = False

    def recall(self, key: str) -> bytes:
        path = self._path(key)
        try:
            stored = path.read_bytes()
        except OSError:
            return b""
        with suppress(OSError):  # a cache that is read-only is still worth reading
            path.touch()
        data = stored[_CHECKSUM_BYTES:]
        return data if stored.startswith(_checksum(key, data)) else b""

    def keep(self, key: str, data: bytes) -> None:
        try:
            write_atomically(self._path(key), _checksum(key, data) + data)
            self._evict()
        except OSError as failure:
            if not self._warned:
                self._warned = True
                logging.getLogger("placebits").warning(
                    "Downloads are not being kept in %s: %s.", self._folder, failure.strerror
                )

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

    def _path(self, key: str) -> Path:
        return self._folder / (re.sub(r"\W", "-", key)[:120] + SUFFIX)


def _chunk_key(name: bytes, offset: int) -> str:
    return f"{name.hex()} {offset}"


def _checksum(key: str, data: bytes) -> bytes:
    return sha256(key.encode() + b"\0" + data).digest()

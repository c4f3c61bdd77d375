"""The files of an index. Each is named by its content, and checked against it when read."""

import hashlib
import io
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from placebits_core.errors import PlacebitsError
from placebits_core.files import flush_to_disk, write_atomically
from placebits_core.names import NAME_BYTES

DIGEST_CHARACTERS = 32
FILE_NAME = rf"[0-9a-f]{{{DIGEST_CHARACTERS}}}\.[a-z]+"


class DamagedIndexError(PlacebitsError):
    def __init__(self, path: Path, fault: str) -> None:
        super().__init__(path, fault)  # as given, so that a worker can send it back

    def __str__(self) -> str:
        return "The index is damaged: {} {}. Restore it, or build it again.".format(*self.args)


def file_name(data: bytes, suffix: str) -> str:
    return hashlib.sha256(data).hexdigest()[:DIGEST_CHARACTERS] + suffix


def wire_name(file: str) -> bytes:
    """The name by which phones know a file: the start of the same digest."""
    return bytes.fromhex(file[: 2 * NAME_BYTES])


@dataclass(frozen=True)
class Store:
    index_folder: Path

    def __post_init__(self) -> None:  # a worker's current folder may be another
        object.__setattr__(self, "index_folder", self.index_folder.absolute())

    def put(self, data: bytes, suffix: str) -> str:
        file = file_name(data, suffix)
        if not self.is_whole(file):
            write_atomically(self._folder / file, data)
        return file

    def put_array(self, array: NDArray[Any]) -> str:
        buffer = io.BytesIO()
        np.save(buffer, array, allow_pickle=False)
        return self.put(buffer.getvalue(), ".npy")

    def put_table(self, table: pl.DataFrame) -> str:
        # The oldest layout has no shared buffers, so equal tables give equal bytes.
        buffer = table.rechunk().write_ipc(None, compat_level=pl.CompatLevel.oldest())
        return self.put(buffer.getvalue(), ".arrow")

    def read(self, file: str) -> bytes:
        return self.verified(file).read_bytes()

    def array(self, file: str) -> NDArray[Any]:
        return np.asarray(np.load(self.verified(file), mmap_mode="r"))

    def table(self, file: str) -> pl.DataFrame:
        with self.verified(file).open("rb") as stream:  # a path would be taken for a glob
            return pl.read_ipc(stream)

    def listed(self, suffix: str) -> list[str]:
        return [path.name for path in self._folder.glob(f"*{suffix}")]

    def size(self, file: str) -> int:
        return (self._folder / file).stat().st_size

    def verified(self, file: str) -> Path:
        path = self._folder / file
        try:
            with path.open("rb") as stream:
                digest = hashlib.file_digest(stream, "sha256").hexdigest()
        except FileNotFoundError:
            raise DamagedIndexError(path, "is missing") from None
        if digest[:DIGEST_CHARACTERS] != path.stem:
            raise DamagedIndexError(path, "was cut short or altered")
        return path

    def is_whole(self, file: str) -> bool:
        try:
            return bool(self.verified(file))
        except DamagedIndexError:
            return False

    def flush(self, files: Collection[str]) -> None:
        for file in files:
            flush_to_disk(self._folder / file)

    def keep_only(self, files: Collection[str]) -> None:
        for path in self._folder.iterdir():
            if path.name not in files:
                path.unlink()

    @property
    def _folder(self) -> Path:
        return self.index_folder / "files"

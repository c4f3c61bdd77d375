"""What a phone keeps of its downloads."""

from collections import OrderedDict
from typing import Any

from placebits_core.codebooks.codebook import Codebook
from placebits_core.names import name_of
from placebits_core.vision.description import Model
from placebits_core.vision.models import parse_model


class CodebookCache:
    """Codebooks by region, within a number of bytes. The least recently used goes first."""

    __slots__ = ("_books", "_free_bytes", "_latest")

    def __init__(self, capacity_bytes: int) -> None:
        self._books: OrderedDict[int, Codebook] = OrderedDict()
        self._free_bytes = capacity_bytes
        self._latest: Codebook | None = None  # what nearly every query wants, found sooner

    def __contains__(self, region: int) -> bool:
        return region in self._books

    def get(self, region: int) -> Codebook | None:
        if self._latest and self._latest.region == region:
            return self._latest
        self._latest = codebook = self._books.get(region)
        if codebook:
            self._books.move_to_end(region)
        return codebook

    def add(self, codebook: Codebook) -> None:
        self.discard(codebook.region)
        self._books[codebook.region] = codebook
        self._free_bytes -= len(codebook.data)
        while self._free_bytes < 0 and len(self._books) > 1:
            self.discard(next(iter(self._books)))

    def discard(self, region: int) -> None:
        self._latest = None
        if codebook := self._books.pop(region, None):
            self._free_bytes += len(codebook.data)

    def has_room(self) -> bool:
        """Whether another codebook as large as any held would push none out."""
        return all(len(held.data) <= self._free_bytes for held in self._books.values())


class Storage:
    """Holds models while the phone runs. A subclass may keep downloads for longer."""

    def __init__(self) -> None:
        self._models: dict[bytes, Model[Any]] = {}
        self._partial: dict[bytes, bytearray] = {}

    def model(self, name: bytes) -> Model[Any] | None:
        """The model, if all of it is here."""
        return self._models.get(name)

    def model_bytes(self, name: bytes) -> int:
        """How much of an unfinished download is here."""
        return len(self._partial.get(name, b""))

    def extend_model(self, name: bytes, chunk: bytes, total_bytes: int) -> None:
        """Add the next chunk. A finished download that does not match its name is thrown away."""
        partial = self._partial.setdefault(name, bytearray())
        partial += chunk
        if len(partial) >= total_bytes:
            data = bytes(self._partial.pop(name))
            if name_of(data) == name:
                self.install_model(name, data)

    def install_model(self, name: bytes, data: bytes) -> None:
        self._models[name] = parse_model(data)

    def recall(self, key: str) -> bytes:
        """A catalog or codebook from an earlier run, or nothing. The cloud checks it by name."""
        return b""

    def keep(self, key: str, data: bytes) -> None:
        """Offer a catalog or codebook to later runs."""

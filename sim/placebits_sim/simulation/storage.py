"""A simulated phone's storage: it counts the bytes of a download, and keeps none of them."""

from collections.abc import Sequence
from typing import Any

from placebits_cloud.index.index import Index
from placebits_core.errors import PlacebitsError
from placebits_core.vision.description import Model
from placebits_edge.storage import Storage


class Shelf(dict[bytes, Model[Any]]):
    """The one copy of each model that all phones share, read when first wanted."""

    def __init__(self, indexes: Sequence[Index]) -> None:
        self._indexes = indexes

    def __missing__(self, name: bytes) -> Model[Any]:
        for index in self._indexes:
            if name in index.model_files:
                return self.setdefault(name, index.model(index.model_files[name]))
        raise PlacebitsError("The cloud names a model that the scenario's index does not have.")


class CountingStorage(Storage):
    def __init__(self, shelf: Shelf, installed: frozenset[bytes]) -> None:
        # The base class's dictionaries would stay empty, so they are not made.
        self._shelf, self._installed = shelf, installed
        self._downloading = b"", 0

    def model(self, name: bytes) -> Model[Any] | None:
        return self._shelf[name] if name in self._installed else None

    def model_bytes(self, name: bytes) -> int:
        return self._downloading[1] if name == self._downloading[0] else 0

    def extend_model(self, name: bytes, chunk: bytes, total_bytes: int) -> None:
        self._downloading = name, self.model_bytes(name) + len(chunk)
        if self.model_bytes(name) >= total_bytes:
            self._installed |= {name}

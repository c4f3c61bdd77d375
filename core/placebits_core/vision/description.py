"""A photo, and whatever a codec asks to know of it, worked out on demand."""

import io
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar, cast

import numpy as np

from placebits_core.arrays import Bytes
from placebits_core.caching import keep, recall
from placebits_core.names import name_of
from placebits_core.stages import Stage
from placebits_core.vision.features import EDITION, Features, FeatureSettings, extract_features
from placebits_core.vision.photos import decode_photo, encode_jpeg, read_photo

THUMBNAIL_PX, THUMBNAIL_QUALITY = 96, 60

Result = TypeVar("Result", covariant=True)


class Model(ABC, Generic[Result]):
    """What turns a photo into words or a vector. A phone downloads it once for a whole city."""

    stages: ClassVar[tuple[Stage, ...]]

    @abstractmethod
    def describe(self, photo: "Description") -> Result: ...

    @abstractmethod
    def to_bytes(self) -> bytes: ...

    @cached_property
    def name(self) -> bytes:
        return name_of(self.to_bytes())


class Description:
    """With a cache folder, costly results wait on disk and the object itself stays small."""

    def __init__(self, photo: bytes | Path, cache: Path | None = None) -> None:
        self._photo, self._cache = photo, cache
        self._results: dict[bytes | str, Any] = {}

    @classmethod
    def known(cls, results: dict[bytes, Any]) -> "Description":
        """A photo of which only what some models made of it is left, by the model's name."""
        description = cls(b"")
        description._results.update(results.items())
        return description

    def data(self) -> bytes:
        return self._photo if isinstance(self._photo, bytes) else read_photo(self._photo)

    def pixels(self) -> Bytes:
        return decode_photo(self.data())

    def grey(self) -> Bytes:
        return decode_photo(self.data(), grey=True)

    def megapixels(self) -> float:
        """As the phone works on it. Like all that needs pixels, it fails on an unreadable photo."""
        height, width = self.kept("size", lambda: self.grey().shape)
        return int(height) * int(width) / 1e6

    def thumbnail(self) -> bytes:
        return encode_jpeg(decode_photo(self.data(), THUMBNAIL_PX), THUMBNAIL_QUALITY)

    def feature_count(self, settings: FeatureSettings) -> int:
        return len(self.features(settings).descriptors)

    def features(self, settings: FeatureSettings) -> Features:
        recipe = f"{settings} edition {EDITION}"
        return Features(*self.kept(recipe, lambda: extract_features(self.grey(), settings)))

    def under(self, model: Model[Result]) -> Result:
        if model.name not in self._results:
            self._results[model.name] = model.describe(self)
        return cast(Result, self._results[model.name])

    def kept(self, recipe: str, work: Callable[[], tuple[Any, ...]]) -> tuple[Any, ...]:
        """The arrays that `work` makes of this photo, made only once for each `recipe`."""
        if self._cache is None:
            if recipe not in self._results:
                self._results[recipe] = work()
            return cast(tuple[Any, ...], self._results[recipe])
        key = sha256(self.digest + recipe.encode()).hexdigest()
        file = f"{key[:2]}/{key[2:32]}"
        if stored := recall(self._cache, file, key):
            return tuple(np.load(io.BytesIO(stored)).values())
        arrays, buffer = work(), io.BytesIO()
        np.savez(buffer, *arrays)
        keep(self._cache, file, key, buffer.getvalue())
        return arrays

    @cached_property
    def digest(self) -> bytes:
        return sha256(self.data()).digest()

"""Photos that have words and a vector but no pixels, for collections too large to photograph.

A landmark has its own words, some more prominent than others, and its own direction. A view of it
mixes those with clutter, in a share that differs from view to view.
"""

from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple, Self, cast

import numpy as np

from placebits_core.arrays import Floats, Ints, unit
from placebits_core.errors import PlacebitsError
from placebits_core.inputs.generated_collection import PREFIX
from placebits_core.vision.description import Description, Model, Result
from placebits_core.vision.features import DESCRIPTOR_BYTES, FeatureSettings
from placebits_core.vision.vlad import Vlad
from placebits_core.vision.vocabulary import Vocabulary, Words

BRANCHES, LEVELS = 10, 5
VOCABULARY_WORDS, WORDS_A_PHOTO, WORDS_A_LANDMARK = BRANCHES**LEVELS, 350, 1000
CENTRES, AXES = 6, 64
DIMENSIONS = CENTRES * AXES
CLARITY = 0.05, 0.5  # the least and the most of a view that is its landmark
PLACE_ERROR = 0.01  # of a word within the picture
MEGAPIXELS = 0.3


class _Look(NamedTuple):
    words: Ints  # the most prominent first
    places: Floats
    direction: Floats


class GeneratedPhoto(Description):
    def __init__(self, seed: int, landmark: int, number: int) -> None:
        super().__init__(b"")
        self._seed, self._landmark, self._number = seed, landmark, number

    @classmethod
    def at(cls, path: Path) -> Self | None:
        """The photo that a generated collection lists under this path. A real path is absolute."""
        if not path.parts[0].startswith(PREFIX):
            return None
        collection, landmark, number = path.parts
        return cls(int(collection.rpartition(":")[2]), int(landmark), int(number))

    def data(self) -> bytes:
        raise PlacebitsError("A generated collection's photos have no pixels. Use real photos.")

    def megapixels(self) -> float:
        return MEGAPIXELS

    def feature_count(self, settings: FeatureSettings) -> int:
        return WORDS_A_PHOTO

    def thumbnail(self) -> bytes:
        return b""

    def under(self, model: Model[Result]) -> Result:
        if not self._results:
            self._results["words"], self._results["vector"] = self._draw()
        if isinstance(model, Vocabulary) and model.size == VOCABULARY_WORDS:
            return cast(Result, self._results["words"])
        if isinstance(model, Vlad) and model.centres.size == DIMENSIONS:
            return cast(Result, self._results["vector"])
        raise PlacebitsError("Generated photos can search only an index of generated photos.")

    def _draw(self) -> tuple[Words, Floats]:
        look = _look(self._seed, self._landmark)
        rng = np.random.default_rng([self._seed, self._landmark, 1 + self._number])
        clarity = rng.uniform(*CLARITY)
        # Squaring a uniform number makes low ranks the common ones, in clutter and landmark alike.
        own, ranks = rng.random(WORDS_A_PHOTO) < clarity, rng.random(WORDS_A_PHOTO) ** 2
        ids = (ranks * VOCABULARY_WORDS).astype(np.int32)
        places = rng.random((WORDS_A_PHOTO, 2), np.float32)
        seen = (ranks[own] * WORDS_A_LANDMARK).astype(int)
        ids[own], places[own] = look.words[seen], look.places[seen] + PLACE_ERROR * places[own]
        clutter = unit(rng.standard_normal(DIMENSIONS, np.float32))
        return Words(ids, places), unit(np.float32(clarity) * look.direction + clutter)


@lru_cache(maxsize=256)  # a build goes from place to place
def _look(seed: int, landmark: int) -> _Look:
    rng = np.random.default_rng([seed, landmark])
    return _Look(
        rng.integers(0, VOCABULARY_WORDS, WORDS_A_LANDMARK),
        rng.uniform(0, 1 - PLACE_ERROR, (WORDS_A_LANDMARK, 2)),
        unit(rng.standard_normal(DIMENSIONS, np.float32)),
    )


@cache
def stand_in_models() -> tuple[Vocabulary, Model[Any]]:
    """Random models of the right sizes, so that the index is stored and served like any other."""
    rng, features = np.random.default_rng(0), FeatureSettings()
    inner = (VOCABULARY_WORDS - 1) // (BRANCHES - 1)
    branches = np.repeat(np.array([BRANCHES, 0], np.uint8), [inner, VOCABULARY_WORDS])
    steps = rng.integers(-1, 2, (len(branches), DESCRIPTOR_BYTES), np.int8)
    axes, centres = rng.normal(size=(DESCRIPTOR_BYTES, AXES)), rng.normal(size=(CENTRES, AXES))
    embedder = Vlad(features, np.zeros(DESCRIPTOR_BYTES), axes, unit(centres))
    return Vocabulary(features, branches, steps), embedder

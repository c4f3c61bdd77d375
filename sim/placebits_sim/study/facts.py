"""What a collection has to work with, which decides the experiments that it can support."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from placebits_cloud.index.index import Index
from placebits_cloud.index.info import info_of
from placebits_cloud.learn.regions import CELL_M
from placebits_core.extras import has_extra
from placebits_core.inputs.listing import PhotoRecord

FEWEST_PHOTOS_A_REGION = 4


@dataclass(frozen=True)
class Facts:
    references: int
    queries: int
    landmarks: int
    located: bool  # whether some references and some queries have positions
    regions: int  # as a plain build draws them
    most_regions: int
    words: int

    @classmethod
    def of(cls, index: Index, queries: Sequence[PhotoRecord]) -> Self:
        info, photos = info_of(index), index.labels()
        cells = np.unique(np.floor(photos.points[photos.located] / CELL_M), axis=0)
        return cls(
            references=info.photos,
            queries=len(queries),
            landmarks=info.landmarks,
            located=bool(len(cells)) and any(query.lat is not None for query in queries),
            regions=info.regions,
            most_regions=min(len(cells), info.photos_with_position // FEWEST_PHOTOS_A_REGION),
            words=info.words,
        )


def lacks_nothing(facts: Facts) -> str | None:
    return None


def lacks_sfm(facts: Facts) -> str | None:
    return None if has_extra("sfm") else "the extra 'sfm' is not installed"


def lacks_labels(facts: Facts) -> str | None:
    return None if facts.landmarks else "the references have no landmark labels"


def lacks_positions(facts: Facts) -> str | None:
    return None if facts.located else "the references or the queries have no positions"


def lacks_regions(facts: Facts) -> str | None:
    too_few = "the references are too few, or too close together, to make two regions"
    return lacks_positions(facts) or (too_few if facts.most_regions < 2 else None)

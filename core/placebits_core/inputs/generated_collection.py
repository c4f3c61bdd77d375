"""Collections of any size that exist only as a name, such as `generated:1000000`.

Here are their labels and positions: landmarks stand in districts, and a few have most of the
photos. `generated_photo` draws what each photo shows.
"""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from placebits_core.errors import PlacebitsError
from placebits_core.geography import LocalMap
from placebits_core.inputs.listing import COLUMNS, Listing

PREFIX = "generated:"
FEWEST_PHOTOS, MOST_PHOTOS = 100, 10_000_000
MOST_QUERIES = 2000
PHOTOS_A_LANDMARK = 48  # on average
POPULARITY_SIGMA = 1.2  # of its log: a tenth of the landmarks have nearly half of the photos
LANDMARKS_A_DISTRICT = 10
DISTRICT_SPACING_M, DISTRICT_SIGMA_M, CAMERA_SIGMA_M = 900.0, 100.0, 25.0
GROUND = LocalMap(45.0, 25.0)


@dataclass(frozen=True)
class GeneratedCollection:
    photos: int  # references; the queries come on top
    seed: int

    @classmethod
    def named(cls, source: Path) -> Self | None:
        """The collection that a source names, or None if it is a real one."""
        if not source.name.lower().startswith(PREFIX) or source.exists():
            return None
        named = re.fullmatch(r"(\d[\d_,]{0,15})(?::(\d{1,9}))?", source.name[len(PREFIX) :])
        photos = int(re.sub("[_,]", "", named[1])) if named else 0
        if not named or not FEWEST_PHOTOS <= photos <= MOST_PHOTOS:
            raise PlacebitsError(
                f"Write a generated collection as {PREFIX}PHOTOS or {PREFIX}PHOTOS:SEED, with "
                f"{FEWEST_PHOTOS} to {MOST_PHOTOS:,} photos, not as {source.name}."
            )
        return cls(photos, int(named[2] or 0))

    def listing(self) -> Listing:
        rng = np.random.default_rng([self.seed, self.photos])
        landmarks = self.photos // PHOTOS_A_LANDMARK
        popularity = rng.lognormal(0, POPULARITY_SIGMA, landmarks)
        shares, queries = popularity / popularity.sum(), min(self.photos // 5, MOST_QUERIES)
        views = 1 + rng.multinomial(self.photos - landmarks, shares)
        shown = np.append(
            np.repeat(np.arange(landmarks), views), rng.choice(landmarks, queries, p=shares)
        )

        districts = math.ceil(landmarks / LANDMARKS_A_DISTRICT)
        centres = rng.uniform(-0.5, 0.5, (districts, 2)) * DISTRICT_SPACING_M * districts**0.5
        sites = rng.normal(centres[np.arange(landmarks) % districts], DISTRICT_SIGMA_M)
        lat, lon = GROUND.to_degrees(*rng.normal(sites[shown], CAMERA_SIGMA_M).T)

        number, name = pl.int_range(pl.len()), f"{PREFIX}{self.photos}:{self.seed}"
        table = pl.DataFrame({"shown": shown, "lat": lat, "lon": lon}).with_columns(
            path=pl.format(name + "/{}/{}", "shown", number).cast(pl.Binary),
            photo=pl.format("{}/{}", "shown", number),
            landmark=pl.format("No. {}", "shown"),
            is_query=number >= self.photos,
            group=pl.lit(""),
        )
        return Listing(table.select(COLUMNS.names()))

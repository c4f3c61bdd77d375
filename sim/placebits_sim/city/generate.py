"""From a seed to a folder of photos, their manifest and some walks."""

import csv
import io
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from filelock import FileLock
from numpy.random import Generator

from placebits_core.errors import PlacebitsError
from placebits_core.execution.parallel import in_parallel
from placebits_core.files import cache_folder, claim_folder, write_atomically
from placebits_core.stamps import code_stamp, key_of
from placebits_sim.city.photographer import Photographer
from placebits_sim.city.plan import District, lat_lon_of, plan_districts
from placebits_sim.city.street import build_street
from placebits_sim.city.walks import walk_gpx

MAX_PHOTOS = 200_000
LIMITS = {
    "seed": (0, 2**64 - 1),
    "landmarks": (1, 100_000),
    "landmarks_per_district": (1, 100),
    "references_per_landmark": (1, 1000),
    "queries_per_landmark": (0, 1000),
    "photo_width": (64, 4096),
    "photo_height": (64, 4096),
    "walks": (0, 10_000),
}


@dataclass(frozen=True)
class CitySettings:
    """What to generate. The defaults are the demo's city."""

    seed: int = 0
    landmarks: int = 32
    landmarks_per_district: int = 8
    references_per_landmark: int = 6
    queries_per_landmark: int = 3
    photo_width: int = 480
    photo_height: int = 360
    walks: int = 8

    def __post_init__(self) -> None:
        for name, (least, most) in LIMITS.items():
            if not least <= (value := getattr(self, name)) <= most:
                raise PlacebitsError(
                    f"A generated city's {name} must be from {least} to {most:,}, not {value}."
                )
        photos = self.landmarks * (self.references_per_landmark + self.queries_per_landmark)
        if photos > MAX_PHOTOS:
            raise PlacebitsError(
                f"This city would have {photos:,} photos, and the limit is {MAX_PHOTOS:,}. "
                "Ask for fewer landmarks, or fewer photos of each."
            )


TINY_CITY = CitySettings(
    landmarks=8,
    landmarks_per_district=4,
    references_per_landmark=4,
    queries_per_landmark=2,
    walks=2,
)


@dataclass(frozen=True)
class City:
    folder: Path

    @property
    def manifest(self) -> Path:
        """The table of photos: path, landmark, lat and lon of the camera, and split."""
        return self.folder / "photos.csv"

    @property
    def walks(self) -> list[Path]:
        return sorted(self.folder.glob("walks/walk-*.gpx"))


class ManifestRow(NamedTuple):
    path: str
    landmark: str
    lat: float
    lon: float
    split: str


def generate_city(folder: Path, settings: CitySettings) -> City:
    """Write a city into a new or empty folder, or over an earlier city."""
    city = City(claim_folder(folder, "city"))
    # The manifest goes first and comes back last, so a city that has one is whole.
    for earlier in [city.manifest, *city.walks, *folder.glob("photos/*/*-[0-9][0-9]*.jpg")]:
        earlier.unlink(missing_ok=True)

    rng = np.random.default_rng(settings.seed)
    districts = plan_districts(rng, settings.landmarks, settings.landmarks_per_district)
    tasks = list(zip(districts, rng.spawn(len(districts)), strict=True))
    albums = in_parallel(
        partial(_photograph, folder.resolve(), settings), tasks, "Generating a city"
    )
    table = io.StringIO()
    rows = [ManifestRow._fields, *(row for album in albums for row in album)]
    csv.writer(table, lineterminator="\n").writerows(rows)

    for number in range(settings.walks):
        route = [districts[(number + step) % len(districts)] for step in range(len(districts[:2]))]
        write_atomically(folder / f"walks/walk-{number + 1:02}.gpx", walk_gpx(rng, route).encode())
    write_atomically(city.manifest, table.getvalue().encode())
    return city


def cached_city(settings: CitySettings) -> City:
    """The city with these settings, generated on first use."""
    # Named by all that decides its pixels, so that an upgrade never finds a stale city.
    name = key_of(settings, code_stamp("placebits_sim.city"), cv2.__version__, np.__version__)
    city = City(cache_folder("cities") / name)
    with FileLock(city.folder.with_suffix(".lock")):
        return city if city.manifest.is_file() else generate_city(city.folder, settings)


def _photograph(
    folder: Path, settings: CitySettings, task: tuple[District, Generator]
) -> list[ManifestRow]:
    """Build one district and write its photos."""
    district, rng = task
    size = settings.photo_width, settings.photo_height
    photographer = Photographer(rng, build_street(rng, district), size)
    counts = {"reference": settings.references_per_landmark, "query": settings.queries_per_landmark}
    shots = [(split, number + 1) for split, count in counts.items() for number in range(count)]
    rows = []
    for lot in district.lots:
        for split, number in shots:
            path = f"photos/{lot.name.lower().replace(' ', '-')}/{split}-{number:02}.jpg"
            camera = photographer.viewpoint(lot)
            write_atomically(folder / path, photographer.shoot(camera))
            lat, lon = lat_lon_of([district.on_map(*camera.position[:2])])
            rows.append(
                ManifestRow(path, lot.name, round(lat.item(), 7), round(lon.item(), 7), split)
            )
    return rows

"""What the parts are timed on. Each input is made on first use, and kept for the run."""

import shutil
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np

import placebits
from placebits_cloud.index.manifest import MANIFEST
from placebits_core.files import cache_folder
from placebits_core.inputs.collection import read_queries
from placebits_core.inputs.listing import PhotoRecord
from placebits_sim.city import TINY_CITY, CitySettings, cached_city

CODECS = ["projection", "boost"]
LARGE = 100_000  # photos
CAMERA_PX, CAMERA_QUALITY, SENSOR_NOISE = (4032, 3024), 92, 2.0


@dataclass(frozen=True)
class Inputs:
    folder: Path  # for anything that a part writes; it goes when the run ends
    given: Path | None = None  # a manifest of real photos, in place of the generated city

    @property
    def manifest(self) -> Path:
        """Photos with pixels, landmarks and positions, some of them marked as queries."""
        return self.given or cached_city(CitySettings()).manifest

    @property
    def small_manifest(self) -> Path:
        return cached_city(TINY_CITY).manifest

    @property
    def queries(self) -> list[PhotoRecord]:
        return read_queries(self.manifest)

    @property
    def index(self) -> Path:
        """Of the manifest's photos."""
        return _built(self.manifest, self.folder / "photos.index")

    @property
    def camera_photo(self) -> Path:
        """A query photo at a phone camera's size, with noise so that it weighs about as much."""
        path = self.folder / "camera.jpg"
        if not path.exists():
            pixels = cv2.resize(cv2.imread(str(self.queries[0].path)), CAMERA_PX)
            noise = np.random.default_rng(0).standard_normal(pixels.shape, np.float32)
            noisy = (pixels + SENSOR_NOISE * noise).clip(0, 255).astype(np.uint8)
            cv2.imwrite(str(path), noisy, [cv2.IMWRITE_JPEG_QUALITY, CAMERA_QUALITY])
        return path

    @property
    def out(self) -> Path:
        """For what is being timed to write in."""
        return self.folder / "out"

    def clear(self) -> None:
        shutil.rmtree(self.out, ignore_errors=True)

    def forget(self) -> None:
        """Clear, and drop all that the product has cached but the generated photos themselves."""
        self.clear()
        for folder in set(cache_folder("").iterdir()) - {cache_folder("cities")}:
            shutil.rmtree(folder)

    def generated(self, photos: int) -> Path:
        """A source and manifest that has words and vectors, but no pixels."""
        return Path(f"generated:{photos}")

    def generated_queries(self, photos: int) -> list[PhotoRecord]:
        return read_queries(self.generated(photos))

    def generated_index(self, photos: int) -> Path:
        return _built(self.generated(photos), self.folder / f"generated-{photos}.index")


@cache
def _built(source: Path, out: Path) -> Path:
    if not (out / MANIFEST).exists():
        placebits.build(source, out, codecs=CODECS)
    return out

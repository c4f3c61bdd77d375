"""What the parts are timed on. Each input is made on first use, and kept for the run."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import placebits
from placebits_core.collection import PhotoRecord, read_queries
from placebits_sim.city import CitySettings, cached_city

CODECS = ["projection", "boost"]


@dataclass(frozen=True)
class Inputs:
    folder: Path  # for anything that a part writes; it goes when the run ends
    given: Path | None = None  # a manifest of real photos, in place of the generated city

    @property
    def manifest(self) -> Path:
        """Photos with pixels, landmarks and positions, some of them marked as queries."""
        return self.given or cached_city(CitySettings()).manifest

    @property
    def queries(self) -> list[PhotoRecord]:
        return read_queries(self.manifest)

    @property
    def index(self) -> Path:
        """Of the manifest's photos."""
        return _built(self.manifest, self.folder / "photos.index")

    def generated_index(self, photos: int) -> Path:
        """Of `generated:N`, which has words and vectors but no pixels."""
        return _built(f"generated:{photos}", self.folder / f"generated-{photos}.index")


@cache
def _built(source: Path | str, out: Path) -> Path:
    if not out.exists():
        placebits.build(source, out, codecs=CODECS)
    return out

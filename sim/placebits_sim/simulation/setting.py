"""The city that a scenario runs in: its indexes and its query photos, opened and checked."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

from filelock import FileLock

from placebits_cloud.index.index import Index
from placebits_cloud.index.manifest import MANIFEST
from placebits_core.errors import PlacebitsError, UnreadablePhotoError
from placebits_core.files import cache_folder
from placebits_core.inputs.collection import read_queries
from placebits_core.inputs.listing import PhotoRecord
from placebits_core.stages import Stage
from placebits_core.stamps import code_stamp, key_of
from placebits_core.vision.description import Description
from placebits_sim.generated import any_generated
from placebits_sim.mobility.sights import NEAR_M, Sights
from placebits_sim.scenario import Scenario
from placebits_sim.scenario.profiles import Cost
from placebits_sim.scenario.schema import GeneratedCity
from placebits_sim.truth import warn_of_references

log = logging.getLogger("placebits")


@dataclass(frozen=True, eq=False)
class Setting:
    indexes: list[Index]  # the first, and then one for each update
    photos: list[PhotoRecord]
    megapixels: list[float]  # of each, as the phone works on it
    generated: bool
    _feature_counts: dict[int, int] = field(default_factory=dict, init=False)

    @classmethod
    def open(cls, scenario: Scenario) -> Self:
        if scenario.index and scenario.photos:
            manifest = scenario.photos
            folders = [scenario.index, *(update.index for update in scenario.updates)]
            indexes = [Index.open(folder) for folder in folders if folder]
        else:
            manifest, indexes = _generated(scenario)
        for index in indexes:
            for fleet in scenario.fleets:
                index.codec(fleet.codec)
        sizes = {photo: size for photo in read_queries(manifest) if (size := _megapixels(photo))}
        if not sizes:
            raise PlacebitsError(f"No query photo of {manifest} can be read.")
        warn_of_references(indexes[0].labels(), list(sizes), manifest)
        setting = cls(indexes, list(sizes), list(sizes.values()), any_generated(sizes))
        if (apart_m := setting._apart_m()) > NEAR_M:
            log.warning(
                "No query photo of %s was taken within %.0f km of the index's area, so no answer "
                "can be right. Are they of the same city?",
                manifest,
                apart_m / 1000,
            )
        return setting

    @cached_property
    def sights(self) -> Sights:
        return Sights(self.photos)

    @cached_property
    def descriptions(self) -> list[Description]:
        return [record.description() for record in self.photos]

    def seconds(self, costs: Mapping[Stage, Cost], stage: Stage, photo: int, whose: str) -> float:
        """What one stage takes on one photo."""
        if stage not in costs:
            raise PlacebitsError(
                f"{whose} has no time for the stage {stage.value!r}, which the codec needs. "
                f"Add one under 'stages', as in '{stage.value}: {{fixed: 50 ms}}'."
            )
        cost = costs[stage]
        features = cost.per_feature_s and self._features(photo)
        by_size_s = cost.per_megapixel_s * self.megapixels[photo] + cost.per_feature_s * features
        return cost.fixed_s + by_size_s

    def _apart_m(self) -> float:
        """From the index's area to the nearest query photo, or 0 if either has no position."""
        atlas, sights = self.indexes[0].catalog.atlas, self.sights
        return sights.least_distance_m(atlas.lat, atlas.lon) if len(atlas.lat) else 0

    def _features(self, photo: int) -> int:
        if photo not in self._feature_counts:
            settings = self.indexes[0].vocabulary.features
            self._feature_counts[photo] = self.descriptions[photo].feature_count(settings)
        return self._feature_counts[photo]


def _megapixels(record: PhotoRecord) -> float | None:
    try:
        return record.description().megapixels()
    except UnreadablePhotoError as cause:
        log.warning("Skipped %s: %s", record.path, cause)
        return None


def _generated(scenario: Scenario) -> tuple[Path, list[Index]]:
    # Building needs libraries that take longer to import than a small run takes.
    from placebits_cloud.building.build import build_index
    from placebits_cloud.building.options import BuildOptions
    from placebits_cloud.learn.registry import ALWAYS_BUILT, DEFAULT_METHOD
    from placebits_sim.city import CitySettings, cached_city

    wanted = scenario.city or GeneratedCity()
    settings = CitySettings(**wanted.model_dump(exclude={"regions", "features"}, exclude_none=True))
    manifest = cached_city(settings).manifest
    named = {fleet.codec.lower() or DEFAULT_METHOD for fleet in scenario.fleets} - {*ALWAYS_BUILT}
    codecs = sorted(named, key=lambda codec: (codec != DEFAULT_METHOD, codec))
    regions = wanted.regions or -(-settings.landmarks // settings.landmarks_per_district)

    def built(seed: int) -> Index:
        options = BuildOptions(codecs, wanted.features, regions=regions, seed=seed)
        # Named by the code that builds it too, so that an upgrade never finds a stale index.
        name = key_of(manifest, options, code_stamp("placebits_cloud", "placebits_core"))
        folder = cache_folder("indexes") / name
        with FileLock(folder.with_suffix(".lock")):
            if (folder / MANIFEST).is_file():
                return Index.open(folder)
            return build_index(manifest, folder, options).index

    updates = enumerate(scenario.updates, start=1)
    later = [Index.open(update.index) if update.index else built(seed) for seed, update in updates]
    return manifest, [built(0), *later]

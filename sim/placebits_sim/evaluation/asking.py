"""Putting query photos to an index, and noting what came of each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from placebits_cloud.cloud import Cloud
from placebits_cloud.index.index import Index
from placebits_cloud.index.references import SAME_PLACE_M
from placebits_core.atlas import CITY_WIDE
from placebits_core.errors import PlacebitsError, UnreadablePhotoError
from placebits_core.geography import DEFAULT_ACCURACY_M, Fix, LocalMap, distance_m
from placebits_core.inputs.listing import PhotoRecord
from placebits_core.vision.description import Description
from placebits_core.vision.vocabulary import Vocabulary
from placebits_edge.phone import Answer, Phone
from placebits_edge.settings import PhoneSettings
from placebits_edge.steps import Compute, drive, run
from placebits_proto import services_pb2 as pb
from placebits_sim.evaluation.metrics import DEEPEST, average_precision, precision
from placebits_sim.in_process import InstalledModels
from placebits_sim.truth import right_references

DRAWS = 10
RIGHT, WRONG = "x", "."

# Makes another photo of a query, for the index's vocabulary, with chance drawn from the generator.
Alteration = Callable[[Description, Vocabulary, np.random.Generator], Description]


class RegionChoice(Enum):
    AT_FIX = auto()
    WHOLE_CITY = auto()
    WRONG = auto()  # the nearest but one to where the photo was taken


@dataclass(frozen=True)
class EvaluationOptions:
    codecs: Sequence[str] = ()  # none means all
    gps_noise_m: float = DEFAULT_ACCURACY_M
    send_position: bool = True
    within_m: float = SAME_PLACE_M
    refine_bytes: int = 0
    seed: int = 0
    region: RegionChoice = RegionChoice.AT_FIX
    alteration: Alteration | None = None
    truth: Path | None = None  # an index of the same photos, if this one has them misplaced

    def __post_init__(self) -> None:
        if not 0 <= self.gps_noise_m <= 100_000:
            raise PlacebitsError("--gps-noise must be from 0 to 100000 metres.")
        if not self.within_m > 0:
            raise PlacebitsError("--within must be more than 0 metres.")
        if self.seed < 0 or self.refine_bytes < 0:
            raise PlacebitsError("--seed and --refine must be 0 or more.")


class Outcome(NamedTuple):
    """One photo, under one codec, with one draw of GPS error."""

    codec: str
    photo: str
    fix_lat: float | None
    fix_lon: float | None
    bits: int
    answer: str | None
    probability: float
    unknown: bool
    in_index: bool  # whether any reference would have been right
    right: bool
    average_precision: float
    precision_at_1: float
    precision_at_5: float
    precision_at_10: float
    ranking: str  # a mark for each of the first references: RIGHT or WRONG


def noisy_fixes(query: PhotoRecord, number: int, options: EvaluationOptions) -> list[Fix | None]:
    """The same for every codec, so that differences between codecs are paired."""
    if query.lat is None or query.lon is None:
        return [None]
    noise_m, rng = options.gps_noise_m, np.random.default_rng([options.seed, number])
    errors = rng.normal(0, noise_m, (2, DRAWS if noise_m else 1))
    lat, lon = LocalMap(query.lat, query.lon).to_degrees(*errors)
    return [Fix(*place, noise_m) for place in zip(lat.tolist(), lon.tolist(), strict=True)]


def ask(
    folder: Path, version: str, options: EvaluationOptions, task: tuple[int, PhotoRecord]
) -> list[Outcome] | str:
    """Every outcome for one numbered query, or why its photo cannot be read."""
    try:
        return _examiner(folder, version, options.truth).outcomes(*task, options)
    except UnreadablePhotoError as cause:
        return str(cause)


@lru_cache(maxsize=1)  # a worker opens each version of an index once, not once a task
def _examiner(folder: Path, version: str, truth: Path | None) -> "Examiner":
    return Examiner(Index.open(folder), Index.open(truth or folder))


class Examiner:
    def __init__(self, index: Index, truth: Index) -> None:
        self._index, self._cloud = index, Cloud(index, memoise=True)
        self._models, self._city = InstalledModels(self._cloud), truth.labels()

    def outcomes(
        self, number: int, query: PhotoRecord, options: EvaluationOptions
    ) -> list[Outcome]:
        photo, compute = query.description(), lru_cache(run)
        photo.megapixels()  # so that an unreadable photo is left out for every codec alike
        if options.alteration:
            rng = np.random.default_rng([options.seed, number, 1])
            photo = options.alteration(photo, self._index.vocabulary, rng)
        fixes = noisy_fixes(query, number, options)
        # Draws that tell the cloud the same thing are searched once.
        told = [
            (fix if options.send_position else None, self._region(query, fix, options.region))
            for fix in fixes
        ]
        right = self.right_photos(query, options.within_m)
        outcomes = []
        for codec in options.codecs:
            phone = self.phone(PhoneSettings(codec, refine_bytes=options.refine_bytes))
            found = {draw: self.search(phone, photo, *draw, compute) for draw in set(told)}
            outcomes += [
                _outcome(codec, query, fix, *found[draw], right)
                for fix, draw in zip(fixes, told, strict=True)
            ]
        return outcomes

    def phone(self, settings: PhoneSettings) -> Phone:
        return Phone(settings, self._models, self._index.catalog)

    def search(
        self,
        phone: Phone,
        photo: Description,
        fix: Fix | None,
        region: int,
        compute: Callable[[Compute], bytes] = run,
    ) -> tuple[Answer, list[str]]:
        """The cloud's answer, and the names of the references that it ranks highest."""
        answer = drive(phone.identify(photo, fix, 1, region=region), self._cloud.respond, compute)
        shard = self._cloud.shard(answer.query.codebook)
        assert shard, "the cloud has just answered under this codebook"
        names = shard.labels.table["photo"]
        return answer, [names[row] for row in shard.rank_photos(answer.query, DEEPEST).tolist()]

    def right_photos(self, query: PhotoRecord, within_m: float) -> set[str]:
        return set(self._city.table["photo"].gather(right_references(query, self._city, within_m)))

    def _region(self, query: PhotoRecord, fix: Fix | None, choice: RegionChoice) -> int:
        atlas = self._index.catalog.atlas
        if choice is RegionChoice.AT_FIX:
            return atlas.region_at(fix)
        if choice is RegionChoice.WHOLE_CITY or fix is None or len(atlas.regions) == 1:
            return CITY_WIDE
        away_m = distance_m(atlas.lat, atlas.lon, np.array(query.lat), np.array(query.lon))
        regions = atlas.site_regions[np.argsort(away_m, kind="stable")]
        return int(regions[regions != regions[0]][0])


def _outcome(
    codec: str,
    query: PhotoRecord,
    fix: Fix | None,
    answer: Answer,
    ranked: list[str],
    right: set[str],
) -> Outcome:
    best = answer.response.matches[0] if answer.response.matches else pb.Match()
    hits = [name in right for name in ranked]
    return Outcome(
        codec,
        query.name,
        fix.lat if fix else None,
        fix.lon if fix else None,
        answer.bits,
        best.landmark or best.photo or None,
        best.probability,
        answer.response.outcome == pb.OUTCOME_UNKNOWN,
        bool(right),
        best.photo in right,
        average_precision(hits, len(right)),
        precision(hits, 1),
        precision(hits, 5),
        precision(hits, 10),
        "".join(RIGHT if hit else WRONG for hit in hits),
    )

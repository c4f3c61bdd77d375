"""Putting query photos to an index, and noting what came of each."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from placebits_cloud.building.describing import description_of
from placebits_cloud.cloud import Cloud
from placebits_cloud.index.index import Index
from placebits_cloud.index.references import SAME_PLACE_M, References
from placebits_core.arrays import Ints
from placebits_core.collection import PhotoRecord
from placebits_core.errors import PlacebitsError, UnreadablePhotoError
from placebits_core.geography import DEFAULT_ACCURACY_M, Fix, LocalMap
from placebits_edge.phone import Phone
from placebits_edge.settings import PhoneSettings
from placebits_edge.steps import drive, run
from placebits_proto import services_pb2 as pb
from placebits_sim.evaluation.metrics import RANKED, average_precision, precision
from placebits_sim.in_process import InstalledModels
from placebits_sim.truth import is_right, right_references

DRAWS = 10


@dataclass(frozen=True)
class EvaluationOptions:
    codecs: Sequence[str] = ()  # none means all
    gps_noise_m: float = DEFAULT_ACCURACY_M
    send_position: bool = True
    within_m: float = SAME_PLACE_M
    refine_bytes: int = 0
    seed: int = 0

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
        return _examiner(folder, version).outcomes(*task, options)
    except UnreadablePhotoError as cause:
        return str(cause)


@lru_cache(maxsize=1)  # a worker opens each version of an index once, not once a task
def _examiner(folder: Path, version: str) -> "Examiner":
    return Examiner(Index.open(folder))


class Examiner:
    def __init__(self, index: Index) -> None:
        self._cloud = Cloud(index, memoise=True)
        self._models, self._city = InstalledModels(self._cloud), index.labels()

    def outcomes(
        self, number: int, query: PhotoRecord, options: EvaluationOptions
    ) -> list[Outcome]:
        photo, compute = description_of(query), lru_cache(run)
        photo.pixels()  # so that an unreadable photo is left out for the codecs that ignore it too
        fixes = noisy_fixes(query, number, options)
        relevant = int(right_references(query, self._city, options.within_m).sum())
        outcomes = []
        for codec in options.codecs:
            settings = PhoneSettings(
                codec, send_position=options.send_position, refine_bytes=options.refine_bytes
            )
            phone = Phone(settings, self._models, self._cloud.index.catalog)
            for fix in fixes:
                sent, response, bits = drive(
                    phone.identify(photo, fix, 1), self._cloud.respond, compute
                )
                best = response.matches[0] if response.matches else pb.Match()
                labels, ranked = self._ranking(sent)
                hits = right_references(query, labels, options.within_m)[ranked].tolist()
                outcomes.append(
                    Outcome(
                        codec,
                        query.name,
                        fix.lat if fix else None,
                        fix.lon if fix else None,
                        bits,
                        best.landmark or best.photo or None,
                        best.probability,
                        response.outcome == pb.OUTCOME_UNKNOWN,
                        relevant > 0,
                        is_right(query, best, options.within_m),
                        average_precision(hits, relevant),
                        *(precision(hits, depth) for depth in (1, 5, 10)),
                    )
                )
        return outcomes

    def _ranking(self, sent: pb.SearchRequest) -> tuple[References, Ints]:
        shard = self._cloud.shard(sent.codebook)
        assert shard, "the cloud has just answered under this codebook"
        return shard.labels, shard.rank_photos(sent, RANKED)

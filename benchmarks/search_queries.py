"""Queries as a phone sends them, for timing the cloud's side alone."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import cycle, islice
from statistics import fmean

import numpy as np

from placebits_cloud.cloud import Cloud
from placebits_core.inputs.listing import PhotoRecord
from placebits_core.vision.description import Description
from placebits_edge.phone import Phone
from placebits_edge.settings import PhoneSettings
from placebits_edge.steps import drive, run
from placebits_proto import services_pb2 as pb
from placebits_sim.evaluation.asking import DRAWS, EvaluationOptions
from placebits_sim.in_process import InstalledModels
from placebits_sim.loadtest.workload import shots_of
from placebits_sim.truth import is_right

TOP, BATCH = 10, 256


@dataclass(frozen=True)
class Asked:
    record: PhotoRecord
    photo: Description
    query: pb.SearchRequest


def asked(cloud: Cloud, records: Sequence[PhotoRecord], codec: str, count: int) -> list[Asked]:
    """In random order. Where the photos are too few, each comes again with another GPS error."""
    phone = Phone(PhoneSettings(codec), InstalledModels(cloud), cloud.index.catalog)
    describe, compute, made = lru_cache(None)(PhotoRecord.description), lru_cache(None)(run), []
    rounds = shots_of(records, count, EvaluationOptions().gps_noise_m, seed=0)
    shots = [shot for shots in rounds[:DRAWS] for shot in shots][:count]
    # Neighbours go together, so that the phone unpacks each codebook once.
    for shot in sorted(shots, key=lambda shot: cloud.index.catalog.atlas.region_at(shot.fix)):
        photo = describe(shot.photo)
        answer = drive(phone.identify(photo, shot.fix, TOP), cloud.respond, compute)
        made.append(Asked(shot.photo, photo, answer.query))
    order = np.random.default_rng(0).permutation(len(made))
    return [made[number] for number in islice(cycle(order), count)]


def batches(queries: Sequence[pb.SearchRequest]) -> list[Sequence[pb.SearchRequest]]:
    """As they come off the wire."""
    parts = (queries[start : start + BATCH] for start in range(0, len(queries), BATCH))
    return [pb.BatchSearchRequest(queries=part).queries for part in parts]


def top1(questions: Sequence[Asked], replies: Iterable[bytes]) -> float:
    best = (pb.SearchResponse.FromString(reply).matches[:1] or [pb.Match()] for reply in replies)
    return fmean(
        is_right(each.record, match) for each, (match,) in zip(questions, best, strict=True)
    )

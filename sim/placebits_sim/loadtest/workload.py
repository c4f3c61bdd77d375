"""The queries of a load test. The shipped phone makes each one, against the cloud under test."""

import logging
from collections.abc import Iterable, Sequence
from functools import lru_cache
from statistics import fmean
from typing import NamedTuple

import numpy as np
from google.protobuf.message import DecodeError

from placebits_core.errors import PlacebitsError, UnreadablePhotoError
from placebits_core.execution.progress import with_progress
from placebits_core.geography import Fix
from placebits_core.inputs.listing import PhotoRecord, has_truth
from placebits_core.stages import Stage
from placebits_edge.client import Client
from placebits_edge.steps import drive, run
from placebits_proto import services_pb2 as pb
from placebits_sim.evaluation.asking import DRAWS, EvaluationOptions, noisy_fixes
from placebits_sim.loadtest.messages import Encoded
from placebits_sim.loadtest.results import Pool
from placebits_sim.truth import is_right

MAX_REPEAT_BYTES = 500_000  # of payloads, past which no photo is sent with a further fix

# What two answers must share to be the same: the outcome and the photos in order. Scores are left
# out, as replicas on different processors may round them differently.
Gist = tuple[int | str, ...]

log = logging.getLogger("placebits")


class Shot(NamedTuple):
    photo: PhotoRecord
    fix: Fix | None
    scored: bool


def shots_of(
    photos: Sequence[PhotoRecord], most: int, gps_noise_m: float, seed: int
) -> list[list[Shot]]:
    """Rounds over a shuffled sample of the photos, with the fixes that an evaluation draws."""
    options = EvaluationOptions(gps_noise_m=gps_noise_m, seed=seed)
    rounds: list[list[Shot]] = [[] for _ in range(DRAWS)]
    for number in np.random.default_rng(seed).permutation(len(photos))[:most].tolist():
        photo = photos[number]
        for shots, fix in zip(rounds, noisy_fixes(photo, number, options), strict=False):
            shots.append(Shot(photo, fix, has_truth(photo)))
    return rounds


class Workload:
    """A pool of queries by number, and the answers that they get when the cloud is at rest."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._describe = lru_cache(None)(PhotoRecord.description)
        self._compute = lru_cache(4096)(run)
        self.judge = lru_cache(2**16)(self._judge)
        self.shots: list[Shot] = []
        self.encoded: list[Encoded] = []
        self.at_rest: list[set[Gist]] = []  # more than one if the index has been replaced
        self.right_at_rest: list[bool | None] = []

    def add_rounds(self, rounds: Iterable[Sequence[Shot]]) -> None:
        """A photo that cannot be read is left out, with a warning."""
        unreadable: dict[PhotoRecord, UnreadablePhotoError] = {}
        for shots in rounds:
            if sum(len(each.search) for each in self.encoded) > MAX_REPEAT_BYTES:
                break
            for shot in with_progress(shots, "Encoding queries"):
                try:
                    self.add(shot)
                except UnreadablePhotoError as cause:
                    unreadable[shot.photo] = cause
        if not self.shots:
            photo, reason = next(iter(unreadable.items()))
            raise PlacebitsError(f"No query photo can be read. For example, {photo.name}: {reason}")
        for photo, reason in unreadable.items():
            log.warning("Skipped %s: %s", photo.name, reason)

    def add(self, shot: Shot) -> None:
        encoded, reply = self._ask(shot)
        self.shots.append(shot)
        gist, right = self.judge(len(self.encoded), reply)
        self.encoded.append(encoded)
        self.at_rest.append({gist})
        self.right_at_rest.append(right)

    def ask_again(self, number: int) -> None:
        """If the index has changed, the phone fetches what is new and encodes again."""
        self.encoded[number], reply = self._ask(self.shots[number])
        gist, self.right_at_rest[number] = self.judge(number, reply)
        self.at_rest[number].add(gist)

    def pool(self) -> Pool:
        searches = [pb.SearchRequest.FromString(each.search) for each in self.encoded]
        catalog = self._client.phone.catalog
        assert catalog, "the phone has made a query"
        return Pool(
            codec=self._client.phone.settings.codec or catalog.codecs[0],
            queries=len(searches),
            photos=len({shot.photo for shot in self.shots}),
            regions=len({each.download for each in self.encoded}),
            mean_bits=8 * fmean(len(search.payload) for search in searches),
        )

    def cloud_stages(self) -> tuple[Stage, ...]:
        """The work on a photo that the codec leaves to the cloud."""
        phone = self._client.phone
        codebook = phone.codebooks.get(phone.region)
        return codebook.coder.cloud_stages if codebook else ()

    def _ask(self, shot: Shot) -> tuple[Encoded, bytes]:
        phone = self._client.phone
        exchange = phone.identify(self._describe(shot.photo), shot.fix)
        query, response, _ = drive(exchange, self._client.call, self._compute)
        assert phone.catalog
        download = pb.GetCodebookRequest(
            codec=phone.settings.codec, region=phone.region, catalog=phone.catalog.name
        )
        encoded = Encoded(query.SerializeToString(), download.SerializeToString())
        return encoded, response.SerializeToString()

    def _judge(self, number: int, reply: bytes) -> tuple[Gist, bool | None]:
        """The gist of a reply, and whether its best match is right."""
        try:
            response = pb.SearchResponse.FromString(reply)
        except DecodeError:
            response = pb.SearchResponse()
        shot, matches = self.shots[number], response.matches
        right = bool(matches) and is_right(shot.photo, matches[0])
        return (response.outcome, *(m.photo for m in matches)), right if shot.scored else None

"""Encoding a photo on the phone."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

import placebits
from benchmarks import peer_opencv
from benchmarks.inputs import Inputs
from benchmarks.phone_words import PEERS, faiss_quantisers, mean_precision
from benchmarks.rows import Row
from benchmarks.timing import side_by_side
from placebits_cloud.cloud import Cloud
from placebits_cloud.index.index import Index
from placebits_cloud.learn.registry import METHODS
from placebits_core.geography import Fix
from placebits_core.inputs.collection import PhotoRecord
from placebits_core.vision.description import Description
from placebits_core.vision.features import Features, FeatureSettings, extract_features
from placebits_edge.identification import identifying
from placebits_edge.phone import Answer, Phone
from placebits_edge.settings import PhoneSettings
from placebits_edge.steps import Exchange, Request, drive
from placebits_proto import services_pb2 as pb
from placebits_sim.in_process import InstalledModels

RANKED_PHOTOS, TIMED_PHOTOS = 240, 12
EQUAL_PRECISION = 0.01  # a peer this far below our mAP still counts as equal
ROUNDS = 5
BUDGETED = [name for name, method in METHODS.items() if method.bits and not method.in_3d]


class Extracted(Description):
    """A photo whose local features are already found, and nothing else."""

    def __init__(self, features: Features) -> None:
        super().__init__(b"")
        self._features = features

    def features(self, settings: FeatureSettings) -> Features:
        return self._features


class Sender:
    """A phone that downloads from a real cloud, but whose queries go no further than bytes."""

    def __init__(self, index: Index, codec: str = "") -> None:
        self._cloud = Cloud(index)
        self.phone = Phone(PhoneSettings(codec), InstalledModels(self._cloud))

    def send(self, exchange: Exchange[Answer]) -> None:
        drive(exchange, self._respond)

    def _respond(self, request: Request) -> object:
        if not isinstance(request, pb.SearchRequest):
            return self._cloud.respond(request)
        request.SerializeToString()
        return pb.SearchResponse()


def rows(inputs: Inputs) -> Iterator[Row]:
    index, queries = Index.open(inputs.index), inputs.queries[:RANKED_PHOTOS]
    timed = queries[:: max(len(queries) // TIMED_PHOTOS, 1)]
    yield encoding("Encode a 12-megapixel JPEG", index, [inputs.camera_photo])
    yield encoding("Encode a query photo", index, [photo.path for photo in timed])
    yield quantising(index, queries)
    every_codec = inputs.folder / "every-codec.index"
    if not every_codec.exists():
        placebits.build(inputs.manifest, every_codec, codecs=BUDGETED, vocabulary=inputs.index)
    yield from after_sift(Index.open(every_codec), timed)


def each(work: Callable[[Any], object], items: Sequence[Any]) -> Callable[[], object]:
    return lambda: list(map(work, items))


def encoding(what: str, index: Index, photos: Sequence[Path]) -> Row:
    sender = Sender(index)
    ours = each(lambda photo: sender.send(identifying(sender.phone, photo, None, 3, False)), photos)
    ours_s, peer_s = side_by_side(ours, each(peer_opencv.sift, photos), rounds=ROUNDS)
    megabytes = np.mean([photo.stat().st_size for photo in photos]) / 1e6
    peer = "OpenCV's decode, resize and SIFT"
    return Row(what, ours_s / len(photos), peer, peer_s / len(photos), f"{megabytes:.2f} MB")


def quantising(index: Index, queries: Sequence[PhotoRecord]) -> Row:
    """Beside the fastest of Faiss's indexes that retrieves as well, or else its most accurate."""
    vocabulary, labels = index.vocabulary, np.array([photo.landmark for photo in queries])
    found = (Description(photo.path).features(vocabulary.features) for photo in queries)
    photos = [features.descriptors[: vocabulary.strongest_features] for features in found]
    right = (labels[:, None] == labels) & ~np.eye(len(labels), dtype=bool)
    our_precision = mean_precision(lambda photo: vocabulary.quantise(photo)[0], photos, right)
    timed, tried = photos[: 2 * TIMED_PHOTOS], []
    for factory in PEERS:
        for name, quantise in faiss_quantisers(vocabulary, factory):  # noqa: B007
            precision = mean_precision(quantise, photos, right)
            if not (shortfall := max(our_precision - EQUAL_PRECISION - precision, 0)):
                break
        times_s = side_by_side(each(vocabulary.quantise, timed), each(quantise, timed))
        ours_s, peer_s = (time_s / len(timed) for time_s in times_s)
        note = f"{vocabulary.size:,} words; mAP {our_precision:.3f} beside {precision:.3f}"
        tried.append((shortfall, Row("Quantise a photo", ours_s, f"Faiss {name}", peer_s, note)))
    return min(tried, key=lambda pair: (pair[0], pair[1].ratio))[1]


def after_sift(index: Index, queries: Sequence[PhotoRecord]) -> Iterator[Row]:
    """From local features to a query's bytes, beside finding those features in grey pixels."""
    settings = index.vocabulary.features
    extract = partial(extract_features, settings=settings)
    opencv = cv2.SIFT.create(settings.max_features, contrastThreshold=settings.contrast_threshold)
    greys = [Description(photo.path).grey() for photo in queries]
    fixes = [None if photo.lat is None else Fix(photo.lat, photo.lon) for photo in queries]
    taken = list(zip(map(extract, greys), fixes, strict=True))

    def encode(sender: Sender) -> None:
        for features, fix in taken:
            sender.send(sender.phone.identify(Extracted(features), fix))

    sifts = each(extract, greys), each(partial(opencv.detectAndCompute, mask=None), greys)
    works = (partial(encode, Sender(index, codec)) for codec in BUDGETED)
    our_s, opencv_s, *times_s = (time_s / len(taken) for time_s in side_by_side(*sifts, *works))
    yield Row("SIFT", our_s, "OpenCV's SIFT", opencv_s)
    for codec, time_s in zip(BUDGETED, times_s, strict=True):
        note = f"adds {time_s / opencv_s:.1%} to it, and {time_s / our_s:.1%} to ours"
        yield Row(f"All after SIFT, `{codec}`", time_s, "OpenCV's SIFT", opencv_s, note)

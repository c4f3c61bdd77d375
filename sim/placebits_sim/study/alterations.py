"""What a study does to photos and their tags. The hardships are synthetic, and are labelled so."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
import polars as pl
from numpy.random import Generator

from placebits_cloud.index.references import References
from placebits_core.arrays import Bytes
from placebits_core.files import cache_folder
from placebits_core.geography import degrees_of, displaced
from placebits_core.vision.description import Description
from placebits_core.vision.photos import encode_jpeg
from placebits_core.vision.vocabulary import Vocabulary, Words
from placebits_sim.evaluation.asking import Alteration

NIGHT_GAMMA = 2.2
NIGHT_GAINS = (0.42, 0.34, 0.26)  # red, green and blue under street lamps
NIGHT_NOISE = 5.0  # grey levels
BLUR_SHARE = 0.02  # of the longer side: how far the camera shakes
HIDDEN_SHARE = 0.4
JPEG_QUALITY = 90


def night(pixels: Bytes, rng: Generator) -> Bytes:
    dim = 255 * (pixels / 255) ** NIGHT_GAMMA * NIGHT_GAINS
    noisy: Bytes = np.clip(rng.normal(dim, NIGHT_NOISE), 0, 255).astype(np.uint8)
    return noisy


def blur(pixels: Bytes, rng: Generator) -> Bytes:
    """A straight shake in any direction."""
    reach, angle = max(round(BLUR_SHARE * max(pixels.shape) / 2), 1), rng.uniform(0, np.pi)
    along = np.linspace(-reach, reach, 16 * reach)
    kernel = np.zeros((2 * reach + 1, 2 * reach + 1), np.float32)
    rows, columns = np.rint(reach + np.outer([np.sin(angle), np.cos(angle)], along)).astype(int)
    np.add.at(kernel, (rows, columns), 1 / len(along))
    return np.asarray(cv2.filter2D(pixels, -1, kernel), np.uint8)


def occlusion(pixels: Bytes, rng: Generator) -> Bytes:
    """Plain upright ellipses, like passers-by, until enough of the picture is hidden."""
    height, width = pixels.shape[:2]
    covered, hidden = pixels.copy(), np.zeros((height, width), np.uint8)
    while hidden.mean() < HIDDEN_SHARE:
        x, y, across, up = rng.uniform([0, 0.35, 0.04, 0.15], [1, 1, 0.09, 0.4])
        centre = int(x * width), int(y * height)
        radii = int(across * width) + 1, int(up * height) + 1
        for canvas, colour in [(covered, rng.integers(20, 140, 3).tolist()), (hidden, [1])]:
            cv2.ellipse(canvas, centre, radii, 0, 0, 360, colour, cv2.FILLED)
    return covered


HARDSHIPS = {"night": night, "blur": blur, "occlusion": occlusion}


def _photographed(
    hardship: Callable[[Bytes, Generator], Bytes],
    photo: Description,
    vocabulary: Vocabulary,
    rng: Generator,
) -> Description:
    data = encode_jpeg(hardship(photo.pixels(), rng), JPEG_QUALITY)
    return Description(data, cache_folder("features"))


def _hits_only(photo: Description, vocabulary: Vocabulary, rng: Generator) -> Description:
    return Description.known({vocabulary.name: _distinct(photo.under(vocabulary))})


ALTERATIONS: dict[str, Alteration] = {
    **{name: partial(_photographed, hardship) for name, hardship in HARDSHIPS.items()},
    "hits": _hits_only,
}


def with_hits_only(photos: References) -> References:
    distinct = [_distinct(photos.words(row)) for row in range(len(photos))]
    return References(
        photos.table.with_columns(
            words=pl.Series([words.ids.tobytes() for words in distinct]),
            word_places=pl.Series([words.places.tobytes() for words in distinct]),
        )
    )


def misplaced(photos: References, error_m: float, seed: int) -> References:
    """With Gaussian error on each axis. Every size of error moves a photo the same way."""
    east, north = np.random.default_rng(seed).standard_normal((2, len(photos)))
    lat, lon = degrees_of(displaced(photos.points, error_m * east, error_m * north))
    return References(photos.table.with_columns(lat=lat, lon=lon))


def thinned(photos: References, share: float, seed: int) -> References:
    """With a random share of each cloud's points. A smaller share keeps a subset of a larger's."""
    sightings = [photos.sightings(row) for row in range(len(photos))]
    points = max(seen["point"].max(initial=0) for seen in sightings) + 1
    kept = np.random.default_rng(seed).random(points) < share
    column = [seen[kept[seen["point"]]].tobytes() or None for seen in sightings]
    return References(photos.table.with_columns(sightings=pl.Series(column, dtype=pl.Binary)))


def _distinct(words: Words) -> Words:
    firsts = np.sort(np.unique(words.ids, return_index=True)[1])
    return Words(words.ids[firsts], words.places[firsts])

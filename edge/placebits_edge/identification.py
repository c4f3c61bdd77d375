"""A query as Python callers put it, and its answer as they get it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from placebits_core.errors import PlacebitsError, UnreadablePhotoError
from placebits_core.geography import Fix
from placebits_core.limits import MAX_TOP
from placebits_core.vision.description import Description
from placebits_core.vision.photos import exif_position, read_photo
from placebits_edge.phone import Answer, Phone
from placebits_edge.steps import Exchange
from placebits_proto import services_pb2 as pb

PhotoSource = bytes | Path | str
Place = Fix | tuple[float, float] | None


@dataclass(frozen=True)
class Match:
    landmark: str | None
    photo: str
    lat: float | None
    lon: float | None
    score: float
    probability: float
    thumbnail: bytes | None

    @classmethod
    def from_message(cls, match: pb.Match) -> Self:
        lat, lon = (match.lat, match.lon) if match.HasField("lat") else (None, None)
        score, probability = (float(f"{value:.6g}") for value in (match.score, match.probability))
        landmark, thumbnail = match.landmark or None, match.thumbnail or None
        return cls(landmark, match.photo, lat, lon, score, probability, thumbnail)


@dataclass(frozen=True)
class Identification:
    bits: int
    unknown: bool  # if so, the matches are only the nearest things to it
    matches: list[Match]

    @classmethod
    def from_answer(cls, answer: Answer) -> Self:
        matches = [Match.from_message(match) for match in answer.response.matches]
        return cls(answer.bits, answer.response.outcome == pb.OUTCOME_UNKNOWN, matches)


@contextmanager
def naming(photo: PhotoSource) -> Iterator[None]:
    """Say which file it is, if the photo turns out to be unreadable."""
    try:
        yield
    except UnreadablePhotoError as cause:
        if isinstance(photo, bytes):
            raise
        raise UnreadablePhotoError(f"{photo}: {cause}") from None


def identifying(
    phone: Phone, photo: PhotoSource, at: Place, top: int, thumbnails: bool
) -> Exchange[Answer]:
    """The exchange for a caller's photo. With no place given, its EXIF position is the fix."""
    if not 0 <= top <= MAX_TOP:
        raise PlacebitsError(f"Ask for 1 to {MAX_TOP} matches.")
    data = photo if isinstance(photo, bytes) else read_photo(Path(photo))
    place = exif_position(data) if at is None else at
    return phone.identify(Description(data), _fix_at(place), top, thumbnails)


def _fix_at(place: Place) -> Fix | None:
    try:
        return None if place is None else Fix(*place).checked()
    except TypeError:
        raise PlacebitsError(
            "Give the position as two numbers, as in at=(45.7517, 21.2248)."
        ) from None

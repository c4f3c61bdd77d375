"""Positions on the Earth, and flat maps in metres that work anywhere on it."""

import math
from dataclasses import dataclass, field
from types import ModuleType
from typing import NamedTuple, Self, TypeVar

import numpy as np

from placebits_core.arrays import Floats
from placebits_core.errors import PlacebitsError

EQUATOR_RADIUS_M = 6_378_137.0  # WGS 84
ECCENTRICITY_SQUARED = 6.694_379_990_14e-3
DEFAULT_ACCURACY_M = 30.0

OneOrMany = TypeVar("OneOrMany", float, Floats)


class Fix(NamedTuple):
    """Where a phone believes it is. The accuracy is one standard deviation on each axis."""

    lat: float
    lon: float
    accuracy_m: float = DEFAULT_ACCURACY_M

    def checked(self) -> Self:
        """This fix, if it is a possible one. Call it wherever a fix comes from outside."""
        if not (-90 <= self.lat <= 90 and -180 <= self.lon <= 180):
            raise PlacebitsError(
                "A position needs a latitude from -90 to 90, then a longitude from -180 to 180."
            )
        if not 0 <= self.accuracy_m < math.inf:
            raise PlacebitsError("A position's accuracy must be zero or more metres.")
        return self


def earth_centred(lat: OneOrMany, lon: OneOrMany) -> tuple[OneOrMany, OneOrMany, OneOrMany]:
    """Cartesian metres from the Earth's centre, in which neither 180° nor a pole is special."""
    # NumPy takes ten times as long on one number, and a phone asks for one at every query.
    maths: ModuleType = np if isinstance(lat, np.ndarray) else math
    phi, lam = maths.radians(lat), maths.radians(lon)
    sin_phi = maths.sin(phi)
    radius = EQUATOR_RADIUS_M / maths.sqrt(1 - ECCENTRICITY_SQUARED * sin_phi * sin_phi)
    from_axis = radius * maths.cos(phi)
    height = radius * (1 - ECCENTRICITY_SQUARED) * sin_phi
    return from_axis * maths.cos(lam), from_axis * maths.sin(lam), height


def points_of(lat: Floats, lon: Floats) -> Floats:
    """Earth-centred points along a last axis of three, as a k-d tree takes them."""
    return np.stack(earth_centred(lat, lon), axis=-1)


def degrees_of(points: Floats) -> tuple[Floats, Floats]:
    """Latitude and longitude of earth-centred points at or near the surface."""
    x, y, z = np.moveaxis(points, -1, 0)
    lat = np.arctan2(z, (1 - ECCENTRICITY_SQUARED) * np.hypot(x, y))
    return np.degrees(lat), np.degrees(np.arctan2(y, x))


def distance_m(lat: Floats, lon: Floats, other_lat: Floats, other_lon: Floats) -> Floats:
    """The straight line between positions, which is within 1 mm of the geodesic at 10 km."""
    apart: Floats = np.linalg.norm(points_of(lat, lon) - points_of(other_lat, other_lon), axis=-1)
    return apart


def displaced(points: Floats, east_m: Floats, north_m: Floats) -> Floats:
    """Earth-centred points, each moved along its own east and north."""
    east, north = _axes(*degrees_of(points))
    return points + east_m[..., None] * east + north_m[..., None] * north


def _axes(lat: Floats, lon: Floats) -> tuple[Floats, Floats]:
    phi, lam = np.radians(lat), np.radians(lon)
    east = -np.sin(lam), np.cos(lam), np.zeros_like(lam)
    north = -np.sin(phi) * np.cos(lam), -np.sin(phi) * np.sin(lam), np.cos(phi)
    return np.stack(east, axis=-1), np.stack(north, axis=-1)


@dataclass(frozen=True)
class LocalMap:
    """The plane that touches the Earth at one position: x is metres east, y metres north."""

    lat: float
    lon: float
    _frame: tuple[list[float], ...] = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        centre = np.asarray(self.lat, dtype=float), np.asarray(self.lon, dtype=float)
        frame = tuple(vector.tolist() for vector in (points_of(*centre), *_axes(*centre)))
        object.__setattr__(self, "_frame", frame)

    @classmethod
    def around(cls, lat: Floats, lon: Floats) -> Self:
        """The map centred on the mean of some positions."""
        centre_lat, centre_lon = degrees_of(points_of(lat, lon).reshape(-1, 3).mean(axis=0))
        return cls(float(centre_lat), float(centre_lon))

    def to_metres(self, lat: OneOrMany, lon: OneOrMany) -> tuple[OneOrMany, OneOrMany]:
        origin, east, north = self._frame
        x, y, z = earth_centred(lat, lon)
        x, y, z = x - origin[0], y - origin[1], z - origin[2]
        return x * east[0] + y * east[1], x * north[0] + y * north[1] + z * north[2]

    def to_points(self, x: Floats, y: Floats) -> Floats:
        """The earth-centred points on the ground below these points of the plane."""
        origin, east, north = map(np.array, self._frame)
        up = np.cross(east, north)
        points: Floats = origin + x[..., None] * east + y[..., None] * north
        # Stretched along its axis the Earth is a sphere, which a line meets at a quadratic's root.
        stretch = np.array([1, 1, 1 / (1 - ECCENTRICITY_SQUARED)])
        a, b, c = (
            up**2 @ stretch,
            points @ (up * stretch),
            points**2 @ stretch - EQUATOR_RADIUS_M**2,
        )
        drop = (b - np.sqrt(np.maximum(b * b - a * c, 0))) / a
        points -= drop[..., None] * up
        return points

    def to_degrees(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        return degrees_of(self.to_points(x, y))

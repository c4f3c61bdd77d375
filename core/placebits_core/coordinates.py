"""Latitude and longitude as they come in users' files, and the usual mistakes in them."""

import numpy as np

from placebits_core.arrays import Bools, Floats
from placebits_core.tables import Headings, Table

POSITION_HEADINGS: Headings = {
    "lat": ("lat", "latitude", "gpslatitude", "gpslat", "latdeg", "latitudedeg", "locationlat"),
    "lon": (
        *("lon", "longitude", "lng", "long", "gpslongitude", "gpslon", "gpslng"),
        *("londeg", "longitudedeg", "locationlong"),
    ),
}


def impossible(lat: Floats, lon: Floats) -> Bools:
    """Which positions are nowhere on Earth. A missing one (NaN) is not among them."""
    return (np.abs(lat) > 90) | (np.abs(lon) > 180)


def why_impossible(lat: float, lon: float) -> str:
    """The likeliest mistake behind a position that is nowhere on Earth, and its cure."""
    problem = f"latitude {lat:.10g}, longitude {lon:.10g} is not on Earth."
    if abs(lat) <= 180 and abs(lon) <= 90:
        return f"{problem} They look swapped: exchange them."
    if max(abs(lat), abs(lon)) > 360:
        return f"{problem} These may be metres, or have lost a decimal mark. Give WGS 84 degrees."
    return f"{problem} Latitude runs from -90 to 90 and longitude from -180 to 180."


def read_positions(table: Table) -> tuple[Floats, Floats]:
    """A table's latitudes and longitudes, both NaN in a row that has neither."""
    lat, lon = table.numbers("lat"), table.numbers("lon")
    for row in np.flatnonzero(np.isnan(lat) != np.isnan(lon)):
        missing = "lat" if np.isnan(lat[row]) else "lon"
        raise table.error(row, f"the position has no {missing!r}. Give both numbers or neither.")
    return lat, lon

"""Latitude and longitude as they come in users' files, and the usual mistakes in them."""

import re
from functools import partial

import numpy as np

from placebits_core.arrays import Bools, Floats
from placebits_core.inputs.tables import NO_VALUE, Headings, Table, heading_key


def _spellings(*names: str) -> tuple[str, ...]:
    forms = ["{}", "gps{}", "{}deg", "{}dd", "{}wgs84"]
    forms += ["decimal{}", "location{}", "position{}", "camera{}"]
    return tuple(form.format(name) for form in forms for name in names)


POSITION_HEADINGS: Headings = {
    "lat": (*_spellings("lat", "latitude"), "latitudens"),
    "lon": (*_spellings("lon", "longitude", "lng", "long"), "longitudeew"),
    # EXIF and GPS loggers keep the hemisphere apart from the number.
    "n/s": ("ns", "gpslatituderef", "latituderef", "latref", "latdir", "lathemisphere"),
    "e/w": ("ew", "gpslongituderef", "longituderef", "lonref", "londir", "lonhemisphere"),
}
ANGLE = re.compile(
    r"(?P<before>[-a-z]?) ?(?P<degrees>\d{1,3}(?:\.\d*)?) ?(?:[°º]|deg)?"
    r"(?:(?<![\d.]) ?(?P<minutes>[0-5]?\d(?:\.\d*)?) ?['\u2032\u2019]?"
    r"""(?:(?<![\d.]) ?(?P<seconds>[0-6]?\d(?:\.\d*)?) ?(?:["″”]|'')?)?)? ?(?P<after>[a-z]?)"""
)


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
    lat, lon = _degrees(table, "lat", "n/s"), _degrees(table, "lon", "e/w")
    for row in np.flatnonzero(np.isnan(lat) != np.isnan(lon)):
        missing = "lat" if np.isnan(lat[row]) else "lon"
        raise table.error(row, f"the position has no {missing!r}. Give both numbers or neither.")
    return lat, lon


def may_hold_positions(heading: str, sample: str) -> bool:
    """Of a column whose heading we do not know, going by that and by one of its cells."""
    return bool(
        re.search("latitud|longitud|easting|northing|längengrad", heading_key(heading))
        or re.search(r"(?i)(?<![a-z])(lat|lon|lng)(?![a-z])", heading)
        or (heading_key(heading) in ("x", "y") and re.search(r"[1-9]0*[.,]\d{3}|^\d{6}", sample))
        or re.fullmatch(r"\D{0,9}\d+\.\d{3,}[,; ]+-?\d+\.\d{3,}\D?", sample)
    )


def _degrees(table: Table, column: str, sides: str) -> Floats:
    what = "a latitude" if column == "lat" else "a longitude"
    positive, negative = sides.split("/")
    degrees = table.numbers(column, partial(_angle, positive, negative), what)
    if sides not in table.cells:
        return degrees
    letters = ["" if side.lower() in NO_VALUE else side[0].lower() for side in table.cells[sides]]
    for row, letter in enumerate(letters):
        if letter.isalpha() and letter not in (positive, negative):  # O is east, or west
            raise table.error(
                row, f"write {positive.upper()} or {negative.upper()} in {table.headings[sides]!r}."
            )
    return np.where(np.array(letters) == negative, -np.abs(degrees), degrees)


def _angle(positive: str, negative: str, text: str) -> float:
    """Degrees, from -33.5, 33.5 S, S 33° 30' or exiftool's 33 deg 30' 0" S."""
    try:
        return float(text)
    except ValueError:
        parts = ANGLE.fullmatch(" ".join(text.lower().split()))
        if not parts or parts["before"] + parts["after"] not in ("", "-", positive, negative):
            raise
        if not re.search(r"[°ºa-zA-Z]", text):  # "45 12" is as likely a typing slip
            raise
    degrees, minutes, seconds = (
        float(n or 0) for n in parts.group("degrees", "minutes", "seconds")
    )
    sign = -1 if parts["before"] + parts["after"] in ("-", negative) else 1
    return sign * (degrees + minutes / 60 + seconds / 3600)

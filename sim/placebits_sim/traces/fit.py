"""Garmin's binary FIT activities, one mover to a file."""

import io
from datetime import datetime
from pathlib import Path

from placebits_core.inputs.reading import read_file
from placebits_sim.traces.trace import Point, Recording, TraceError

DEGREES_PER_SEMICIRCLE = 180 / 2**31


def read(path: Path) -> list[Recording]:
    import fitdecode

    file = io.BytesIO(read_file(path))
    points: list[Point] = []
    try:
        for frame in fitdecode.FitReader(
            file,
            check_crc=fitdecode.CrcCheck.RAISE,
            error_handling=fitdecode.ErrorHandling.IGNORE,  # watches add fields of their own
        ):
            if frame.frame_type == fitdecode.FIT_FRAME_DATA and frame.name == "record":
                time, lat, lon = (
                    frame.get_value(field, fallback=None)
                    for field in ("timestamp", "position_lat", "position_long")
                )
                time_s = time.timestamp() if isinstance(time, datetime) else time
                points.append((time_s, _degrees(lat), _degrees(lon)))
        return [Recording.of("", points)]
    except Exception as error:  # fitdecode meets damaged bytes with errors of many kinds
        raise TraceError("the FIT data is damaged or cut short. Export it again.") from error


def _degrees(semicircles: int | None) -> float | None:
    return None if semicircles is None else semicircles * DEGREES_PER_SEMICIRCLE

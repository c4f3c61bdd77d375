"""GeoJSON. A line is a mover; failing those, so are the points that share a mover's name."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from placebits_core.inputs.reading import read_values
from placebits_core.inputs.tables import heading_key
from placebits_sim.traces.delimited import HEADINGS, by_mover
from placebits_sim.traces.times import EARLIEST_DATE_S, recording_of
from placebits_sim.traces.trace import Recording, TraceError

Json = dict[str, Any]
LINE_TIMES = ("coordtimes", "times", "timestamps", "time")
GEOMETRIES = ("Point", "MultiPoint", "LineString", "MultiLineString", "Polygon", "MultiPolygon")


def read(path: Path) -> list[Recording]:
    try:
        features = list(_features(json.loads(read_values(path, b",[{")), {}))
        lines = [_line(*feature) for feature in features if "LineString" in feature[0]["type"]]
        return lines or _points([feature for feature in features if feature[0]["type"] == "Point"])
    except json.JSONDecodeError as error:
        raise TraceError(f"the JSON is damaged at line {error.lineno}: {error.msg}.") from error
    except UnicodeDecodeError as error:
        raise TraceError("the JSON is not UTF-8 text. Save it as UTF-8.") from error
    except RecursionError as error:
        raise TraceError("the JSON is nested hundreds deep, as no trace is.") from error
    except TraceError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise TraceError(
            "this JSON is not GeoJSON. Give LineString or Point features with 'coordinates'."
        ) from error


def _features(node: Json, properties: Json) -> Iterator[tuple[Json, Json]]:
    """Each geometry with its feature's properties."""
    if node["type"] == "Feature":
        given = node.get("properties") or {}
        given |= given.get("coordinateProperties") or {}
        if node["geometry"]:
            yield from _features(node["geometry"], {heading_key(k): v for k, v in given.items()})
    elif node["type"] in ("FeatureCollection", "GeometryCollection"):
        for child in node["features" if "features" in node else "geometries"]:
            yield from _features(child, properties)
    elif node["type"] in GEOMETRIES:
        yield node, properties
    else:
        raise TraceError(f"{node['type']!r:.60} is not a GeoJSON type, such as 'LineString'.")


def _first(properties: Json, keys: Sequence[str]) -> str:
    return next((str(properties[key]) for key in keys if properties.get(key) is not None), "")


def _line(geometry: Json, properties: Json) -> Recording:
    places = geometry["coordinates"]
    if geometry["type"] == "MultiLineString":
        places = [place for part in places for place in part]
    parts = [properties[key] for key in LINE_TIMES if isinstance(properties.get(key), list)]
    listed = parts[0] if parts else []
    times = [time for part in listed for time in (part if isinstance(part, list) else [part])]
    if not times:  # kepler.gl puts the time after the altitude
        times = [p[3] if len(p) > 3 and p[3] > EARLIEST_DATE_S else None for p in places]
    if len(times) != len(places):
        raise TraceError(f"a line has {len(times)} times for {len(places)} positions.")
    points = [
        ("" if time is None else str(time), place[1], place[0])
        for time, place in zip(times, places, strict=True)
    ]
    return recording_of(_first(properties, [*HEADINGS["mover"], *HEADINGS["id"]]), points)


def _points(features: list[tuple[Json, Json]]) -> list[Recording]:
    movers, ids, times = (
        [_first(properties, HEADINGS[column]) for _, properties in features]
        for column in ("mover", "id", "time")
    )
    places = [geometry["coordinates"] for geometry, _ in features]
    points = [(time, place[1], place[0]) for time, place in zip(times, places, strict=True)]
    return by_mover(recording_of("", points), movers, ids)

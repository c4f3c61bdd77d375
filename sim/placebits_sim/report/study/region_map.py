"""The regions and the references on a map. It needs no map tiles."""

import io
from itertools import cycle

import numpy as np
import PIL.Image
from PIL.ImageColor import getrgb

from placebits_cloud.index.index import Index
from placebits_core.arrays import Floats
from placebits_core.atlas import Atlas
from placebits_core.cities import city_numbers
from placebits_core.geography import LocalMap
from placebits_sim.report.page import COLOURS, Figure, Image, Json

MAX_PHOTOS = 5000
WIDTH_PX, HEIGHT_PX = 1100, 520
MARGIN_M = 100
TINT = 42  # of 255


def region_map(index: Index) -> list[Figure]:
    """No figure if the references have no positions."""
    photos, atlas = index.labels(), index.catalog.atlas
    if not photos.located.any():
        return []
    lat, lon = photos.lat, photos.lon
    rows = np.flatnonzero(photos.located)
    cities = city_numbers(lat[rows], lon[rows])
    rows = rows[cities == 0]
    plane = LocalMap.around(lat[rows], lon[rows])
    xy = np.column_stack(plane.to_metres(lat, lon))
    half_m = 1.05 * np.abs(xy[rows]).max(axis=0) + MARGIN_M
    half_m = (half_m / (WIDTH_PX, HEIGHT_PX)).max() * np.array([WIDTH_PX, HEIGHT_PX])
    rows = rows[:: -(-len(rows) // MAX_PHOTOS)]
    homes, colours = atlas.locate(photos.points[rows]), dict(zip(atlas.regions, cycle(COLOURS)))
    names = [
        landmark or photo for landmark, photo in photos.table["landmark", "photo"][rows].rows()
    ]
    references = {
        "mode": "markers",
        "x": xy[rows, 0].round(),
        "y": xy[rows, 1].round(),
        "text": [f"{name}, region {home}" for name, home in zip(names, homes, strict=True)],
        "hoverinfo": "text",
        "marker": {"color": [colours[home] for home in homes.tolist()], "size": 8}
        | {"line": {"color": "white", "width": 1}},
    }
    layout: Json = {"height": HEIGHT_PX + 60, "showlegend": False}
    layout["images"] = [_ground(atlas, plane, half_m, colours)]
    for key, direction, reach_m in zip("xy", ("east", "north"), half_m, strict=True):
        layout[f"{key}axis"] = {"title": {"text": f"Metres {direction}"}, "constrain": "domain"}
        layout[f"{key}axis"] |= {"range": [-reach_m, reach_m], "zeroline": False, "showgrid": False}
    layout["yaxis"]["scaleanchor"] = "x"
    caption = (
        "Dots are references, and each tint is the ground on which a phone uses one codebook. "
        f"The origin is at {plane.lat:.4f}, {plane.lon:.4f}. Hover for names, and drag to zoom."
    )
    if cities.any():
        caption += f" Of {cities.max() + 1} cities, this has the most references."
    return [Figure("The regions of a plain build", [references], layout, caption, wide=True)]


def _ground(atlas: Atlas, plane: LocalMap, half_m: Floats, colours: dict[int, str]) -> Json:
    """Each pixel in the tint of the region that the atlas gives a phone there."""
    east_m, north_m = half_m.tolist()
    x, y = np.meshgrid(
        np.linspace(-east_m, east_m, WIDTH_PX), np.linspace(north_m, -north_m, HEIGHT_PX)
    )
    palette = np.zeros((max(colours) + 1, 4), np.uint8)
    palette[list(colours)] = [(*getrgb(colour), TINT) for colour in colours.values()]
    pixels = palette[atlas.locate(plane.to_points(x, y))]
    PIL.Image.fromarray(pixels).save(png := io.BytesIO(), "PNG")
    place = {"x": -east_m, "y": north_m, "sizex": 2 * east_m, "sizey": 2 * north_m}
    drawing = {"xref": "x", "yref": "y", "sizing": "stretch", "layer": "below"}
    return {"source": Image("", png.getvalue()).url} | place | drawing

"""The regions and some phones' paths, with a slider for time. It needs no map tiles."""

import numpy as np
import polars as pl

from placebits_sim.mobility.cities import CityMaps
from placebits_sim.report import words
from placebits_sim.report.page import Figure, Json
from placebits_sim.simulation.results import Run

MAX_PHONES = 120  # in all: more hide the map
MAX_TRAILS = 10
MAX_PHOTOS = 2000
MAX_FRAMES = 120
FRAME_MS = 150


def city_map(run: Run) -> Figure | None:
    """None if nothing in the run has a position."""
    photos = run.photos.drop_nulls(["lat", "lon"])
    if photos.is_empty():
        return None
    cities = CityMaps(photos["lat"].to_numpy(), photos["lon"].to_numpy())
    plane = cities.maps[0]
    photos = _in_metres(photos, cities)
    photos = photos.gather_every(-(-photos.height // MAX_PHOTOS))
    paths = _distinct_paths(run, cities)
    outlines = _in_metres(run.outlines, cities)
    still = [_regions(outlines)]
    still += [_trails(name, path) for name, path in paths.items()] + [_photos(photos)]
    frames = _frames(paths, first_trace=len(still))
    phones = [
        {"name": name, "legendgroup": name, "mode": "markers"}
        | {"marker": {"size": 9, "line": {"width": 1, "color": "white"}}}
        | {"hovertemplate": "%{fullData.name}<extra></extra>"}
        | frames[0]["data"][number]
        for number, name in enumerate(paths)
    ]
    layout = _view([photos, outlines]) | _slider(frames)
    shown = sum(path["phone"].n_unique() for path in paths.values())
    caption = (
        f"{words.counted(shown, 'phone')} of {run.phones.height:,}, and the paths of a few. "
        f"The origin is at {plane.lat:.4f}, {plane.lon:.4f}. Drag to zoom."
    )
    if len(cities.maps) > 1:
        caption += f" Of {len(cities.maps)} cities, this has the most query photos."
    if 0 < len(paths) < len(run.fleets):
        caption += " Of fleets whose phones move alike, only the first is drawn."
    return Figure("", still + phones, layout, caption, wide=True, frames=frames)


def _in_metres(table: pl.DataFrame, cities: CityMaps) -> pl.DataFrame:
    """The rows that are on the map of the largest city."""
    x, y = cities.to_metres(table["lat"].to_numpy(), table["lon"].to_numpy())
    return table.with_columns(x=np.round(x), y=np.round(y)).filter(cities.city_at(x) == 0)


def _distinct_paths(run: Run, cities: CityMaps) -> dict[str, pl.DataFrame]:
    """Fleets share their random draws, so rivals often walk exactly the same way."""
    paths: dict[str, pl.DataFrame] = {}
    first = run.paths.filter(pl.col("phone") < MAX_PHONES).drop_nulls(["lat", "lon"])
    for name in run.fleets:
        path = first.filter(fleet=name).drop("fleet").sort("phone", "time_s")
        if path.height and not any(map(path.equals, paths.values())):
            paths[name] = path
    few = pl.col("phone") < max(MAX_PHONES // (len(paths) or 1), 1)
    drawn = {name: _in_metres(path.filter(few), cities) for name, path in paths.items()}
    return {name: path for name, path in drawn.items() if path.height}


def _strokes(table: pl.DataFrame, *by: str) -> Json:
    """One trace for many lines, with a gap after each."""
    lines = table.partition_by(*by)
    return {key: [at for line in lines for at in (*line[key], None)] for key in ("x", "y")}


def _regions(outlines: pl.DataFrame) -> Json:
    return _strokes(outlines, "region", "ring") | {
        "name": "regions",
        "mode": "lines",
        "fill": "toself",
        "fillcolor": "rgba(123, 135, 148, 0.09)",
        "line": {"color": "#9aa5b1", "width": 1.2},
        "hoverinfo": "skip",
    }


def _trails(name: str, path: pl.DataFrame) -> Json:
    return _strokes(path.filter(pl.col("phone") < MAX_TRAILS), "phone") | {
        "legendgroup": name,
        "showlegend": False,
        "mode": "lines",
        "line": {"width": 1},
        "opacity": 0.35,
        "hoverinfo": "skip",
    }


def _photos(photos: pl.DataFrame) -> Json:
    return {
        "name": "query photos",
        "mode": "markers",
        "x": photos["x"].to_list(),
        "y": photos["y"].to_list(),
        "text": photos["landmark"].cast(pl.String).fill_null("no landmark").to_list(),
        "marker": {"color": "#3b4754", "size": 4, "symbol": "square"},
        "hoverinfo": "text",
    }


def _frames(paths: dict[str, pl.DataFrame], first_trace: int) -> list[Json]:
    times = sorted({time_s for path in paths.values() for time_s in path["time_s"].unique()})
    moments = [path.partition_by("time_s", as_dict=True) for path in paths.values()]
    gone = pl.DataFrame(schema=["x", "y"])
    return [
        {
            "name": _clock(time_s),
            "traces": list(range(first_trace, first_trace + len(paths))),
            "data": [
                {key: fleet.get((time_s,), gone)[key].to_list() for key in ("x", "y")}
                for fleet in moments
            ],
        }
        for time_s in times[:: 1 + len(times) // (MAX_FRAMES + 2)]
    ]


def _clock(time_s: float) -> str:
    minutes, seconds = divmod(round(time_s, 2), 60)
    return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:05.2f}".removesuffix(".00")


def _view(tables: list[pl.DataFrame]) -> Json:
    """Fixed on the city, so that neither time passing nor one far traveller moves it."""
    layout: Json = {"height": 640}
    for key, direction in [("x", "east"), ("y", "north")]:
        at = np.concatenate([table[key].to_numpy() for table in tables])
        margin = 20 + 0.03 * np.ptp(at)
        layout[f"{key}axis"] = {
            "title": {"text": f"Metres {direction}"},
            "range": [at.min() - margin, at.max() + margin],
            "zeroline": False,
        }
    layout["yaxis"]["scaleanchor"] = "x"
    return layout


def _slider(frames: list[Json]) -> Json:
    def animation(names: list[str | None] | None, duration_ms: int) -> Json:
        timing = {
            "frame": {"duration": duration_ms, "redraw": False},
            "transition": {"duration": 0},
        }
        options = timing | {"mode": "immediate", "fromcurrent": True}
        return {"method": "animate", "args": [names, options]}

    steps = [{"label": frame["name"]} | animation([frame["name"]], 0) for frame in frames]
    buttons = [
        {"label": "Play"} | animation(None, FRAME_MS),
        {"label": "Pause"} | animation([None], 0),
    ]
    slider = {"steps": steps, "pad": {"t": 44}, "minorticklen": 0}
    menu = {"type": "buttons", "direction": "left", "buttons": buttons, "showactive": False}
    place = {"x": 1, "y": 0, "xanchor": "right", "yanchor": "top", "pad": {"t": 30}}
    return {"sliders": [slider], "updatemenus": [menu | place]} if frames else {}

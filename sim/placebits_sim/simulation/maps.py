"""What a report needs to draw its map."""

import numpy as np
import polars as pl
import shapely

from placebits_sim.mobility.cities import in_city_of
from placebits_sim.mobility.sights import places_on
from placebits_sim.scenario import Scenario
from placebits_sim.simulation.cohorts import FleetInputs
from placebits_sim.simulation.results import TABLES
from placebits_sim.simulation.setting import Setting
from placebits_sim.simulation.tabulation import table

DRAWN_PHONES, DRAWN_POINTS = 100, 121
MARGIN_M = 300  # regions have no outer edge, so they are drawn to this far from any site


def paths_table(scenario: Scenario, setting: Setting, inputs: FleetInputs) -> pl.DataFrame:
    if not setting.sights.located:
        return pl.DataFrame(schema=TABLES["paths"])
    phones = range(min(inputs.fleet.phones, DRAWN_PHONES))
    journeys = inputs.journeys(phones, setting, scenario.seed, scenario.duration_s)
    times_s = np.linspace(0, scenario.duration_s, DRAWN_POINTS)
    rows, columns = np.nonzero(times_s <= journeys.routes.leave_s[:, None])
    lat, lon = setting.sights.degrees(journeys.at(rows, times_s[columns]))
    points = {"phone": rows, "time_s": times_s[columns], "lat": lat, "lon": lon}
    return table("paths", points, fleet=inputs.fleet.name)


def outlines_table(setting: Setting) -> pl.DataFrame:
    atlas, sights = setting.indexes[0].catalog.atlas, setting.sights
    if not (sights.located and len(atlas.lat)):
        return pl.DataFrame(schema=TABLES["outlines"])
    plane = sights.map.maps[0]  # of several cities, a report draws the largest
    local = in_city_of(plane, atlas.lat, atlas.lon)
    places, firsts = np.unique(
        places_on(plane, atlas.lat[local], atlas.lon[local]), return_index=True
    )
    site_regions = atlas.site_regions[local][firsts]
    regions = np.unique(site_regions)
    sites = shapely.multipoints(np.column_stack([places.real, places.imag]))
    frame = shapely.buffer(shapely.convex_hull(sites), MARGIN_M, quad_segs=4)
    cells = shapely.get_parts(shapely.voronoi_polygons(sites, extend_to=frame, ordered=True))
    grounds = [shapely.union_all(cells[site_regions == region]) for region in regions]
    polygons, ground = shapely.get_parts(
        shapely.intersection(np.array(grounds), frame), return_index=True
    )
    rings, polygon = shapely.get_rings(polygons, return_index=True)
    points, ring = shapely.get_coordinates(rings, return_index=True)
    lat, lon = plane.to_degrees(*points.T)
    region = regions[ground[polygon[ring]]]
    return table("outlines", {"region": region, "ring": ring, "lat": lat, "lon": lon})


def photos_table(setting: Setting) -> pl.DataFrame:
    rows = [(photo.name, photo.landmark or None, photo.lat, photo.lon) for photo in setting.photos]
    return pl.DataFrame(rows, TABLES["photos"], orient="row")

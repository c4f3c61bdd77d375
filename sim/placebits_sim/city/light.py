"""Sky, sunlight and cast shadows."""

import math
from dataclasses import dataclass
from itertools import compress
from typing import Self

import cv2
import numpy as np
from numpy.random import Generator

from placebits_core.arrays import Bytes, Floats
from placebits_sim.city.canvas import Colour, blotches, pick
from placebits_sim.city.render import Camera, View, render
from placebits_sim.city.scene import Scene

FAINT_SUN = 0.2  # casts no shadows
SUN_DISTANCE_M = 1000.0
SHADOW_MAP_M = 56.0  # shadows are cast in a square of this side, ahead of the camera
SHADOW_MAP_PX = 320
THINNEST_CASTER_M = 1.0
SHADOW_BIAS_M = 0.6  # keeps a surface from shading itself

# The sky overhead and at the horizon, the light's tint, the sun's strength and its elevation.
WEATHERS = [
    ((84, 136, 214), (196, 216, 236), (1.02, 1.0, 0.96), 0.75, 45),  # clear
    ((120, 160, 212), (220, 226, 234), (1.0, 1.0, 1.0), 0.45, 38),  # hazy
    ((160, 166, 178), (216, 218, 222), (0.95, 0.97, 1.0), 0.12, 60),  # overcast
    ((110, 132, 190), (246, 208, 168), (1.05, 0.96, 0.86), 0.6, 25),  # evening
]


@dataclass(frozen=True)
class Weather:
    sky: Bytes  # a small RGBA picture, to be stretched behind the scene
    tint: Colour
    sunshine: float
    to_sun: Floats

    @classmethod
    def of_a_moment(cls, rng: Generator) -> Self:
        overhead, horizon, tint, sunshine, elevation = pick(rng, WEATHERS)
        bearing, slope = rng.uniform(0, 2 * math.pi), math.tan(math.radians(elevation))
        to_sun = np.array([math.cos(bearing), math.sin(bearing), slope]) / math.hypot(1, slope)
        return cls(_sky(rng, overhead, horizon), tint, sunshine, to_sun)


def _sky(rng: Generator, overhead: Colour, horizon: Colour) -> Bytes:
    shape = 72, 96
    clear = np.linspace((*overhead, 255), (*horizon, 255), shape[0])[:, None]
    billows = sum(blotches(rng, shape, n, 2 * n) / (128 * n) for n in (3, 6, 12, 24))
    cloud = np.clip(4 * (billows - rng.uniform(0.55, 0.85)), 0, 1)[..., None]
    return np.asarray(clear + cloud * (240 - clear), np.uint8)


def lit_view(scene: Scene, camera: Camera, weather: Weather) -> cv2.typing.MatLike:
    """What the camera sees in this weather, as RGBA."""
    view = render(scene, camera, weather.sky)
    # Brightness is in hundredths, since OpenCV multiplies bytes fastest. The sky comes last.
    sunward = np.where(scene.two_sided, 0.5, (scene.normals @ weather.to_sun).clip(0))
    ambient = 98 - 45 * weather.sunshine
    sunlit = ambient + 100 * weather.sunshine * sunward
    brightness = np.append(sunlit, 100).astype(np.uint8).take(view.panel)
    if weather.sunshine > FAINT_SUN:
        shadows = _shadows(scene, camera, view, weather.to_sun)
        cv2.copyTo(np.full_like(brightness, ambient), shadows, brightness)
    return cv2.multiply(view.colours, cv2.cvtColor(brightness, cv2.COLOR_GRAY2RGBA), scale=0.01)


def _casters(scene: Scene) -> Scene:
    """The panels that cast shadows, from either side. Thin ones are many and would barely show."""
    broad = np.linalg.norm(scene.frames[:, :2], axis=2).min(axis=1) > THINNEST_CASTER_M
    casting = broad & (scene.frames[:, 2, 2] > 0)
    panels = list(compress(scene.panels, casting))
    return Scene(panels, scene.frames[casting], scene.normals[casting], np.ones(len(panels), bool))


def _shadows(scene: Scene, camera: Camera, view: View, to_sun: Floats) -> cv2.typing.MatLike:
    """A mask of what the camera sees and the sun does not (Williams's shadow map)."""
    centre = camera.position + SHADOW_MAP_M / 3 * camera.projection[2]
    focal_px = SUN_DISTANCE_M * SHADOW_MAP_PX / SHADOW_MAP_M
    size = SHADOW_MAP_PX, SHADOW_MAP_PX
    sun = Camera.aimed(centre + SUN_DISTANCE_M * to_sun, centre, 0, focal_px, size)
    first_hit = render(_casters(scene), sun, np.zeros((1, 1, 4), np.uint8)).nearness

    step = 2  # a shadow's edge is soft, so every other pixel is enough
    nearness = view.nearness[::step, ::step]
    columns, rows = np.meshgrid(*(np.arange(0, n, step, dtype=np.float32) for n in camera.size))
    to_sun_view = sun.matrix() @ np.linalg.inv(camera.matrix())
    seen = cv2.perspectiveTransform(cv2.merge([columns, rows, nearness]), to_sun_view)
    sun_column, sun_row, own = cv2.split(seen)
    lead_m = (cv2.remap(first_hit, sun_column, sun_row, cv2.INTER_LINEAR) - own) * SUN_DISTANCE_M**2
    shaded = (lead_m > SHADOW_BIAS_M).astype(np.uint8)
    return np.where(view.panel >= 0, cv2.resize(shaded, camera.size), 0)

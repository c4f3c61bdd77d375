"""Taking a photo as a passer-by would: from anywhere near, in any weather, and none too well."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from placebits_core.arrays import Bytes
from placebits_sim.city.canvas import blotches, pick
from placebits_sim.city.plan import HALF_ROAD_M, HALF_STREET_M, Lot
from placebits_sim.city.props import person, vehicle
from placebits_sim.city.render import Camera, Light, render
from placebits_sim.city.scene import Panel, Scene, placed

REACH_M = 15.0  # how far up or down the street a landmark is photographed from
JPEG_QUALITY = 85

# The sky overhead and at the horizon, the sun's strength, and the tint of the light.
WEATHERS = [
    ((84, 136, 214), (196, 216, 236), 0.45, (1.02, 1.0, 0.96)),  # clear
    ((120, 160, 212), (220, 226, 234), 0.3, (1.0, 1.0, 1.0)),  # hazy
    ((160, 166, 178), (216, 218, 222), 0.1, (0.95, 0.97, 1.0)),  # overcast
    ((104, 122, 180), (246, 200, 156), 0.35, (1.04, 0.92, 0.8)),  # evening
]


class Photographer:
    def __init__(self, rng: Generator, street: Scene, size: tuple[int, int]) -> None:
        self._rng, self._street, self._size = rng, street, size
        self._people = [person(rng) for _ in range(12)]
        self._vehicles = [vehicle(rng) for _ in range(12)]
        # Drawing noise costs as much as rendering, so each photo takes a window on one sheet.
        self._grain = rng.standard_normal((2 * size[1], size[0], 1), np.float32).repeat(3, axis=2)
        self._grain = (128 + 16 * self._grain).clip(0, 255).astype(np.uint8)

    def viewpoint(self, lot: Lot) -> Camera:
        """From the far pavement, clear of its trees, and aimed roughly at the landmark."""
        rng = self._rng
        x = lot.x + rng.uniform(-REACH_M, REACH_M)
        y = -lot.side * rng.uniform(HALF_ROAD_M - 1, HALF_STREET_M - 2.5)
        target = lot.x + rng.normal(0, 2.5), lot.side * HALF_STREET_M, rng.uniform(5, 8)
        focal_px = max(self._size) * rng.uniform(0.75, 1.15)
        eye = x, y, rng.uniform(1.4, 1.8)
        return Camera.aimed(eye, target, rng.normal(0, 0.03), focal_px, self._size)

    def shoot(self, camera: Camera) -> bytes:
        """A JPEG of the street, with the traffic and weather of a new moment."""
        rng = self._rng
        overhead, horizon, sunshine, tint = pick(rng, WEATHERS)
        bearing = rng.uniform(0, 2 * math.pi)
        sun = sunshine * np.array([0.8 * math.cos(bearing), 0.8 * math.sin(bearing), 0.6])
        image = self._sky(overhead, horizon)
        scene = self._street + Scene.of(self._traffic(camera))
        render(scene, camera, Light(sun, ambient=0.95 - 0.4 * sunshine), image)
        developed = self._developed(image, tint)
        return cv2.imencode(".jpg", developed, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[
            1
        ].tobytes()

    def _sky(self, overhead: tuple[int, ...], horizon: tuple[int, ...]) -> Bytes:
        shape = 36, 48
        clear = np.linspace((*overhead, 255), (*horizon, 255), shape[0])[:, None]
        billows = sum(blotches(self._rng, shape, n, 2 * n) / (128 * n) for n in (3, 6, 12))
        cloud = np.clip(4 * (billows - self._rng.uniform(0.5, 0.8)), 0, 1)[..., None]
        sky = (clear + cloud * (240 - clear)).astype(np.uint8)
        return np.asarray(cv2.resize(sky, self._size), np.uint8)

    def _traffic(self, camera: Camera) -> list[Panel]:
        rng, panels = self._rng, []
        x, y, _ = camera.position
        for lane in -2.2, 2.2, -math.copysign(HALF_ROAD_M - 1, y):
            for along in np.arange(-24, 25, 12) + rng.uniform(-6, 6):
                if rng.random() < 0.2 and math.hypot(along, lane - y) > 7:
                    panels += placed(
                        pick(rng, self._vehicles), x + along, lane, math.pi * (lane > 0)
                    )
        for _ in range(rng.integers(4, 16)):
            along = rng.uniform(-25, 25)
            across = pick(rng, [-1, 1]) * rng.uniform(HALF_ROAD_M, HALF_STREET_M - 1)
            if math.hypot(along, across - y) > 3:
                panels += placed(pick(rng, self._people), x + along, across)
        return panels

    def _developed(self, image: Bytes, tint: tuple[float, ...]) -> cv2.typing.MatLike:
        """Through a soft lens and a noisy sensor, in OpenCV's order of colours."""
        rng, height = self._rng, self._size[1]
        photo = cv2.cvtColor(image, cv2.COLOR_RGBA2BGR)
        blur_x, blur_y = 0.5 + rng.exponential(0.25, 2)
        photo = cv2.GaussianBlur(photo, (0, 0), blur_x, sigmaY=blur_y)
        response = np.linspace(0, 1, 256)[:, None, None] ** rng.uniform(0.8, 1.25)
        levels = 255 * rng.uniform(0.85, 1.15) * response * tint[::-1]
        photo = cv2.LUT(photo, levels.clip(0, 255).astype(np.uint8))
        grain, strength = self._grain[rng.integers(height) :][:height], rng.uniform(0.05, 0.25)
        return cv2.addWeighted(photo, 1, grain, strength, -128 * strength)

"""Taking a photo as a passer-by would: from anywhere near, in any weather, and none too well."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from placebits_sim.city.canvas import Colour, pick
from placebits_sim.city.light import Weather, lit_view
from placebits_sim.city.plan import HALF_ROAD_M, HALF_STREET_M, Lot
from placebits_sim.city.props import person, vehicle
from placebits_sim.city.render import Camera
from placebits_sim.city.scene import Panel, Scene, placed

REACH_M = 25.0  # how far up or down the street a landmark is photographed from
JPEG_QUALITY = 85
SUPERSAMPLING = 2  # or SIFT would find the steps in slanting edges


class Photographer:
    def __init__(self, rng: Generator, street: list[Panel], size: tuple[int, int]) -> None:
        self._rng, self._street, self._size = rng, street, size
        self._people = [person(rng) for _ in range(12)]
        self._vehicles = [vehicle(rng) for _ in range(12)]
        # Drawing noise costs as much as rendering, so each photo takes a window on one sheet.
        grain = rng.normal(128, 16, (2 * size[1], size[0], 1)).clip(0, 255)
        self._grain = grain.astype(np.uint8).repeat(3, axis=2)

    def viewpoint(self, lot: Lot) -> Camera:
        """From across the street, aimed roughly at the landmark."""
        rng = self._rng
        x = lot.x + rng.uniform(-REACH_M, REACH_M)
        y = -lot.side * rng.uniform(HALF_ROAD_M - 1, HALF_STREET_M - 2.5)
        target = lot.x + rng.normal(0, 3), lot.side * HALF_STREET_M, rng.uniform(5, 8)
        eye = x, y, rng.uniform(1.4, 1.8)
        size = SUPERSAMPLING * self._size[0], SUPERSAMPLING * self._size[1]
        roll, focal_px = rng.normal(0, 0.03), max(size) * rng.uniform(0.7, 1.35)
        return Camera.aimed(np.array(eye), np.array(target), roll, focal_px, size)

    def shoot(self, camera: Camera) -> bytes:
        """A JPEG of the street, with the traffic and weather of a new moment."""
        weather = Weather.of_a_moment(self._rng)
        scene = Scene.of(self._street + self._traffic(camera))
        photo = self._developed(lit_view(scene, camera, weather), weather.tint)
        return cv2.imencode(".jpg", photo, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()

    def _traffic(self, camera: Camera) -> list[Panel]:
        rng, panels = self._rng, []
        x, y, _ = camera.position
        for lane in -2.2, 2.2, -math.copysign(HALF_ROAD_M - 1, y):
            for along in np.arange(-24, 25, 12) + rng.uniform(-6, 6):
                if rng.random() < 0.25 and math.hypot(along, lane - y) > 7:
                    heading = math.pi if lane > 0 else 0
                    panels += placed(pick(rng, self._vehicles), x + along, lane, heading)
        for _ in range(rng.integers(4, 16)):
            along = rng.uniform(-25, 25)
            across = pick(rng, [-1, 1]) * rng.uniform(HALF_ROAD_M, HALF_STREET_M - 1)
            if math.hypot(along, across - y) > 4:
                panels += placed(pick(rng, self._people), x + along, across)
        return panels

    def _developed(self, image: cv2.typing.MatLike, tint: Colour) -> cv2.typing.MatLike:
        """Through a soft lens and a noisy sensor, in OpenCV's order of colours."""
        rng, height = self._rng, self._size[1]
        photo = cv2.resize(image, self._size, interpolation=cv2.INTER_AREA)
        photo = cv2.cvtColor(photo, cv2.COLOR_RGBA2BGR)
        blur_x, blur_y = 0.35 + rng.exponential(0.55, 2)
        photo = cv2.GaussianBlur(photo, (0, 0), blur_x, sigmaY=blur_y)
        response = np.linspace(0, 1, 256)[:, None, None] ** rng.uniform(0.8, 1.25)
        levels = 255 * rng.uniform(0.85, 1.15) * response * tint[::-1]
        photo = cv2.LUT(photo, levels.clip(0, 255).astype(np.uint8))
        grain, strength = self._grain[rng.integers(height) :][:height], rng.uniform(0.05, 0.25)
        return cv2.addWeighted(photo, 1, grain, strength, -128 * strength)

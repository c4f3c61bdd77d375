"""Painting textures in metres, with x to the right and y up from the bottom left corner."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, TypeVar

import cv2
import numpy as np
from numpy.random import Generator

from placebits_core.arrays import Bytes, Floats

Colour = tuple[float, ...]  # red, green and blue, from 0 to 255
Outline = Sequence[tuple[float, float]] | Floats
Option = TypeVar("Option")

TEXELS_PER_M = 24  # about what a photo resolves from across the street
SUBPIXEL_BITS = 4
DARK: Colour = (34, 34, 38)
PALE: Colour = (236, 232, 220)


def pick(rng: Generator, options: Sequence[Option]) -> Option:
    return options[int(rng.integers(len(options)))]


def shaded(colour: Colour, brightness: float) -> Colour:
    return tuple(channel * brightness for channel in colour)


def arc(x: float, y: float, half_width: float, rise: float, turns: float = 0.5) -> Floats:
    """Points on an ellipse, anticlockwise from its right end."""
    angles = np.linspace(0, 2 * np.pi * turns, round(24 * turns) + 1)
    return np.column_stack([x + half_width * np.cos(angles), y + rise * np.sin(angles)])


def archway(x: float, y: float, width: float, height: float, rise: float) -> Floats:
    """An opening that stands on (x, y), whose top `rise` metres are arched."""
    head = arc(x, y + height - rise, width / 2, rise)
    return np.vstack([head, [(x - width / 2, y), (x + width / 2, y)]])


def blotches(rng: Generator, shape: tuple[int, ...], across: int, down: int) -> Bytes:
    """Smooth noise, with about so many patches each way."""
    coarse = rng.integers(256, size=(down + 1, across + 1), dtype=np.uint8)
    return np.asarray(cv2.resize(coarse, (shape[1], shape[0])), np.uint8)


@dataclass(frozen=True)
class Canvas:
    texels: Bytes  # red, green, blue and opacity

    @classmethod
    def blank(cls, width: float, height: float, colour: Colour | None = None) -> Self:
        """Transparent, unless it is given a colour."""
        shape = round(height * TEXELS_PER_M), round(width * TEXELS_PER_M), 4
        canvas = cls(np.empty(shape, np.uint8))
        # Filtering mixes the colour of transparent texels into edges, where grey shows least.
        fill = (96, 96, 96, 0) if colour is None else (*colour, 255)
        cv2.rectangle(canvas.texels, (0, 0), (shape[1], shape[0]), fill, cv2.FILLED)
        return canvas

    @property
    def width(self) -> float:
        return float(self.texels.shape[1] / TEXELS_PER_M)

    @property
    def height(self) -> float:
        return float(self.texels.shape[0] / TEXELS_PER_M)

    def box(self, x: float, y: float, width: float, height: float, colour: Colour) -> None:
        """A rectangle whose lower edge is centred on (x, y)."""
        corners = self._texel(x - width / 2, y + height), self._texel(x + width / 2, y)
        cv2.rectangle(self.texels, *corners, (*colour, 255), cv2.FILLED)

    def ledge(self, x: float, y: float, width: float, height: float, colour: Colour) -> None:
        """A box that stands out from the wall, and so has a shadow beneath."""
        self.box(x, y - 0.08, width, 0.08, shaded(colour, 0.42))
        self.box(x, y, width, height, colour)

    def disc(self, x: float, y: float, radius: float, colour: Colour) -> None:
        size = round(radius * TEXELS_PER_M)
        cv2.circle(self.texels, self._texel(x, y), size, (*colour, 255), cv2.FILLED)

    def shape(self, outline: Outline, colour: Colour) -> None:
        points = self._subpixels(outline)
        cv2.fillPoly(self.texels, [points], (*colour, 255), cv2.LINE_AA, SUBPIXEL_BITS)

    def line(self, path: Outline, colour: Colour, width: float = 0.04) -> None:
        points, thickness = self._subpixels(path), max(1, round(width * TEXELS_PER_M))
        ink = (*colour, 255)
        cv2.polylines(self.texels, [points], False, ink, thickness, cv2.LINE_AA, SUBPIXEL_BITS)

    def text(self, words: str, x: float, y: float, room: float, colour: Colour) -> None:
        """Lettering centred on (x, y), half a metre tall if that fits in `room` metres."""
        font = cv2.FONT_HERSHEY_DUPLEX
        (width, height), _ = cv2.getTextSize(words, font, 1, 2)
        scale = TEXELS_PER_M * min(room / width, 0.5 / height)
        (width, height), _ = cv2.getTextSize(words, font, scale, 1)
        column, row = self._texel(x, y)
        start = column - width // 2, row + height // 2
        cv2.putText(self.texels, words, start, font, scale, (*colour, 255), 1, cv2.LINE_AA)

    def cut_to(self, outline: Outline) -> Self:
        """Make everything outside an outline transparent."""
        stencil = self.blank(self.width, self.height)
        stencil.shape(outline, DARK)
        self.texels[..., 3] = stencil.texels[..., 3]
        return self

    def weather(self, rng: Generator, strength: float = 0.16) -> None:
        """Darken with stains and rain streaks, so that no two copies of a detail are the same."""
        stains = blotches(rng, self.texels.shape, round(self.width / 2), round(self.height / 2))
        streaks = blotches(rng, self.texels.shape, round(self.width * 4), round(self.height))
        kept = cv2.addWeighted(stains, -0.6 * strength, streaks, -0.4 * strength, 255)
        cv2.multiply(self.texels, cv2.cvtColor(kept, cv2.COLOR_GRAY2RGBA), self.texels, 1 / 255)

    def _texel(self, x: float, y: float) -> tuple[int, int]:
        return round(x * TEXELS_PER_M), len(self.texels) - round(y * TEXELS_PER_M)

    def _subpixels(self, outline: Outline) -> cv2.typing.MatLike:
        texels = np.multiply(outline, (TEXELS_PER_M, -TEXELS_PER_M))
        return np.asarray(np.add(texels, (0, len(self.texels))) * 2**SUBPIXEL_BITS, np.int32)
